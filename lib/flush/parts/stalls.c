/* The long calls of throttled functions in the timeline. No hook has recorded them, so they have
 * the attribute `estimated`, and are not among the calls that were kept. */
#include <stdlib.h>

#include "arch/compiler.h"
#include "base/sorted.h"
#include "flush/job/regions.h"
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"
#include "image/estimates.h"

enum { ENTER, LEAVE };

struct drawn_stalls {
    struct tf_stall *all; /* those to draw, by thread and start */
    uint32_t count;
    bool anywhere; /* only then is the attribute defined */
    uint32_t attribute;
};

static int by_thread_and_start(const void *a, const void *b)
{
    const struct tf_stall *x = a, *y = b;
    return tf_compare(x->thread, y->thread) ?: tf_compare(x->start, y->start);
}

/* Whether a recorded call like it would be in the timeline, and so its callers are. It ends
 * before its location does, which in a killed process may be before it was last seen. */
static bool is_kept(struct tf_flush *flush, struct tf_stall *stall)
{
    const struct tf_location *location = tf_location_of(flush, stall->thread);
    const struct tf_cut *cut = &flush->selection.cut;
    if (location)
        stall->end = MIN(stall->end, MAX(location->end, 1) - 1);
    return location && location->kind == TF_THREAD_PROGRAM && stall->start < stall->end &&
           stall->start >= location->start && tf_region_use_at(flush, stall->region) &&
           tf_log2(stall->end - stall->start) >= cut->band &&
           tf_depth_row(flush->image.header.axes, MIN(stall->depth, TF_MAX_DEPTHS)) < cut->depths &&
           !(cut->closed_classes >> TF_CLASS_FUNCTION & 1) &&
           (!cut->full_time || stall->end < cut->full_time);
}

/* No more of a function's than the summary will state. Its entry may have found no room in the
 * image, or a snapshot may have copied that before the stall. */
static void choose(struct tf_flush *flush, struct drawn_stalls *stalls,
                   const struct tf_estimates_table *table, const struct tf_stall *stored,
                   uint32_t count)
{
    struct tf_list entries = TF_LIST(flush, table->entries, struct tf_estimates_entry);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct tf_estimates_entry *entry =
            TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_estimates_entry);
        uint64_t left = entry->stall_count;
        for (uint32_t j = 0; left && j < count && stalls->count < count; j++) {
            struct tf_stall stall = stored[j];
            if (stall.region == entry->region && is_kept(flush, &stall)) {
                stalls->all[stalls->count++] = stall;
                left--;
            }
        }
    }
    free(entries.refs);
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct drawn_stalls *stalls = state;
    struct tf_image *image = &flush->image;
    const struct tf_estimates_table *table =
        TF_IMAGE_AT(image, image->header.sections[TF_SECTION_ESTIMATES], struct tf_estimates_table);
    uint32_t count = table ? table->stall_count : 0;
    const struct tf_stall *stored =
        count ? tf_image_at(image, table->stalls, count * sizeof *stored, _Alignof(struct tf_stall))
              : NULL;
    stalls->all = stored ? tf_flush_alloc(flush, count, sizeof *stored) : NULL;
    if (table && stored && stalls->all) {
        choose(flush, stalls, table, stored, count);
        qsort(stalls->all, stalls->count, sizeof *stalls->all, by_thread_and_start);
    }
    stalls->anywhere = tf_lowest_rank(&flush->tree, stalls->count) != TF_NONE;
    stalls->attribute = tf_reserve_ids(flush, TF_ID_ATTRIBUTE, stalls->anywhere);
}

/* One at a time is pending: the first from `position` on that begins after what is written. */
static void write_next(struct tf_event_writer *writer, const struct drawn_stalls *stalls,
                       uint32_t position)
{
    for (; position < stalls->count; position++) {
        const struct tf_stall *stall = &stalls->all[position];
        if (stall->thread == writer->location->index && stall->start > writer->now) {
            struct tf_record record = {.kind = TF_KIND_STALL, .count = 1, .fields = {position}};
            tf_write_later(writer, &record, stall->start, ENTER);
            return;
        }
    }
}

static void begin_location(struct tf_event_writer *writer, void *state)
{
    write_next(writer, state, 0);
}

/* No such record is ever stored. */
static bool accepts(void *state, struct tf_record_place place)
{
    (void)state, (void)place;
    return false;
}

static void write_stall(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                        unsigned step)
{
    const struct drawn_stalls *stalls = state;
    const struct tf_stall *stall = &stalls->all[record->fields[0]];
    const struct tf_region_use *use = tf_region_use_at(writer->flush, stall->region);
    if (!use)
        return;
    if (step == ENTER) {
        tf_check(writer->flush,
                 OTF2_AttributeList_AddUint8(writer->attributes, stalls->attribute, 1));
        tf_write_later(writer, record, tf_enter_estimated(writer, use->id, stall->end), LEAVE);
    } else {
        tf_leave_estimated(writer);
        write_next(writer, stalls, (uint32_t)record->fields[0] + 1);
    }
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct drawn_stalls *stalls = state;
    if (which == TF_DEFINE_ATTRIBUTES && stalls->anywhere)
        TF_DEFINE(flush, Attribute, stalls->attribute, tf_string(flush, "estimated"),
                  tf_string(flush, "A long call of a throttled function, found by sampling"),
                  OTF2_TYPE_UINT8);
}

static void release(void *state)
{
    free(((struct drawn_stalls *)state)->all);
}

const struct tf_flush_part tf_stalls_flush_part = {
    .state_size = sizeof(struct drawn_stalls),
    .kinds = 1U << TF_KIND_STALL,
    .prepare = prepare,
    .begin_location = begin_location,
    .accepts = accepts,
    .write = write_stall,
    .define = define,
    .release = release,
};
