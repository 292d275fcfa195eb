#include "flush/job/numbering.h"

#include <stdlib.h>

#include "base/sorted.h"
#include "image/openmp.h"

static int by_number(const void *a, const void *b)
{
    const struct tf_location *x = a, *y = b;
    return tf_compare(x->number, y->number) ?: tf_compare(x->index, y->index);
}

static int by_index(const void *a, const void *b)
{
    return tf_compare((*(struct tf_location *const *)a)->index,
                      (*(struct tf_location *const *)b)->index);
}

static void sort_locations(struct tf_flush *flush)
{
    qsort(flush->locations, flush->location_count, sizeof *flush->locations, by_number);
    for (uint32_t i = 0; i < flush->location_count; i++)
        flush->by_index[i] = &flush->locations[i];
    qsort((void *)flush->by_index, flush->location_count, sizeof *flush->by_index, by_index);
}

static void find_team_slots(struct tf_flush *flush)
{
    struct tf_image *image = &flush->image;
    const struct tf_openmp *section =
        TF_IMAGE_AT(image, image->header.sections[TF_SECTION_OPENMP], struct tf_openmp);
    struct tf_list slots = TF_LIST(flush, section ? section->slots : 0, struct tf_team_slot);
    for (uint32_t i = 0; i < slots.count; i++) {
        const struct tf_team_slot *slot = TF_IMAGE_AT(image, slots.refs[i], struct tf_team_slot);
        const struct tf_thread *thread = TF_IMAGE_AT(image, slot->thread, struct tf_thread);
        struct tf_location *location = thread ? tf_location_of(flush, thread->index) : NULL;
        if (location)
            location->team_slot = slot;
    }
    free(slots.refs);
}

static bool may_be_renumbered(const struct tf_location *location)
{
    return location->index > 0 && location->index < TF_FIRST_OTHER_THREAD;
}

/* False if no thread has an OpenMP number. Else each has its own, or TF_NONE. */
static bool take_openmp_numbers(struct tf_flush *flush)
{
    bool any = false;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        struct tf_location *location = &flush->locations[i];
        uint32_t number = tf_main_team_number(location->team_slot);
        if (may_be_renumbered(location)) {
            /* The rest must still fit below those that are no threads. */
            bool fits = number && number + flush->location_count < TF_FIRST_OTHER_THREAD;
            location->number = fits ? number : TF_NONE;
            any |= fits;
        }
    }
    return any;
}

/* Of two threads that had one number at different times, the first keeps it. */
static void number_the_rest(struct tf_flush *flush)
{
    uint32_t last = 0;
    sort_locations(flush);
    for (uint32_t i = 0; i < flush->location_count; i++) {
        struct tf_location *location = &flush->locations[i];
        if (may_be_renumbered(location) && location->number == last)
            location->number = TF_NONE;
        else if (location->number < TF_FIRST_OTHER_THREAD)
            last = location->number;
    }
    for (uint32_t i = 0; i < flush->location_count; i++)
        if (flush->by_index[i]->number == TF_NONE)
            flush->by_index[i]->number = ++last;
}

void tf_number_locations(struct tf_flush *flush)
{
    flush->by_index = tf_flush_alloc(flush, flush->location_count, sizeof *flush->by_index);
    if (!flush->by_index)
        return;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        flush->locations[i].number = flush->locations[i].index;
        flush->by_index[i] = &flush->locations[i];
    }
    find_team_slots(flush);
    if (take_openmp_numbers(flush))
        number_the_rest(flush);
    else
        for (uint32_t i = 0; i < flush->location_count; i++)
            flush->locations[i].number = flush->locations[i].index;
    sort_locations(flush);
    for (uint32_t i = 0; i < flush->location_count; i++)
        flush->locations[i].id = (uint64_t)flush->locations[i].number << 32 | flush->tree.rank;
}
