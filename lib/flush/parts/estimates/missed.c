#include "flush/parts/estimates/missed.h"

#include <stdlib.h>

#include "flush/job/regions.h"
#include "image/estimates.h"
#include "image/throttle.h"

struct tf_missed *tf_missed_of(struct tf_rank_missed *missed, uint32_t region)
{
    return tf_table_value(&missed->regions, tf_table_add(&missed->regions, &region, sizeof region));
}

struct tf_missed *tf_missed_if_throttled(const struct tf_rank_missed *missed, uint32_t region)
{
    uint32_t position = tf_table_find(&missed->regions, &region, sizeof region);
    struct tf_missed *found =
        position == TF_NONE ? NULL : tf_table_value(&missed->regions, position);
    return found && found->throttled ? found : NULL;
}

/* The own time of the missed calls, if they were like the recorded ones. */
static uint64_t usual_own_ns(const struct tf_flush *flush, uint32_t region, uint64_t missed_ns)
{
    const struct tf_region_totals *totals = tf_totals_of(flush, region);
    return tf_whole((double)missed_ns *
                    MIN((double)totals->exclusive_ns / MAX((double)totals->inclusive_ns, 1), 1));
}

/* An entry that the recorder has no errors for may be off by as much as it says. */
static void read_throttled(struct tf_flush *flush, struct tf_rank_missed *all,
                           const struct tf_throttle *entry)
{
    const struct tf_region_use *use = tf_region_use_at(flush, entry->region);
    if (!use || !entry->period_count)
        return;
    struct tf_missed *missed = tf_missed_of(all, use->index);
    missed->throttled = true;
    missed->recorded_ns = tf_totals_of(flush, use->index)->inclusive_ns;
    missed->calls_error = missed->calls += entry->missed_calls;
    missed->error_ns = missed->ns += entry->missed_ns;
    missed->own_ns += usual_own_ns(flush, use->index, entry->missed_ns);
}

static void read_estimates(struct tf_flush *flush, struct tf_rank_missed *all,
                           const struct tf_estimates_entry *entry)
{
    const struct tf_region *region = TF_IMAGE_AT(&flush->image, entry->region, struct tf_region);
    const struct tf_region_use *use = tf_region_use_at(flush, entry->region);
    const struct tf_throttle *throttle =
        region ? TF_IMAGE_AT(&flush->image, region->throttle, struct tf_throttle) : NULL;
    struct tf_missed *missed = use ? tf_missed_if_throttled(all, use->index) : NULL;
    if (!missed || !throttle || !throttle->period_count)
        return;
    missed->calls_error += entry->calls_error - throttle->missed_calls;
    missed->error_ns += entry->error_ns - throttle->missed_ns;
    missed->own_ns += MIN(entry->own_ns, throttle->missed_ns) -
                      usual_own_ns(flush, use->index, throttle->missed_ns);
    missed->sampled_ns += entry->sampled_ns;
    missed->stalls += entry->stall_count;
    missed->stalled_ns += entry->stalled_ns;
    missed->longest_stall_ns = MAX(missed->longest_stall_ns, entry->longest_stall_ns);
    for (unsigned i = 0; i < TF_HOLDERS; i++) {
        const struct tf_region_use *holder = tf_region_use_at(flush, entry->holders[i]);
        if (holder && holder->index != use->index)
            tf_bytes_add(&all->held,
                         &(struct tf_held){use->index, holder->index, entry->held_ns[i]},
                         sizeof(struct tf_held));
    }
}

void tf_missed_read(struct tf_flush *flush, struct tf_rank_missed *missed)
{
    const tf_ref *sections = flush->image.header.sections;
    missed->regions.value_size = sizeof(struct tf_missed);
    const struct tf_throttle_table *throttling =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_THROTTLE], struct tf_throttle_table);
    struct tf_list list = TF_LIST(flush, throttling ? throttling->entries : 0, struct tf_throttle);
    for (uint32_t i = 0; i < list.count; i++)
        read_throttled(flush, missed, TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_throttle));
    free(list.refs);

    const struct tf_estimates_table *table =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_ESTIMATES], struct tf_estimates_table);
    list = TF_LIST(flush, table ? table->entries : 0, struct tf_estimates_entry);
    for (uint32_t i = 0; i < list.count; i++)
        read_estimates(flush, missed,
                       TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_estimates_entry));
    free(list.refs);
    flush->tree.failed |= missed->regions.failed || missed->held.failed;
}

void tf_missed_free(struct tf_rank_missed *missed)
{
    tf_table_free(&missed->regions);
    tf_bytes_free(&missed->held);
}
