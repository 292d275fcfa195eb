#include "flush/job/reductions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sorted.h"
#include "flush/job/clock.h"

static void combine(void *into, const void *from)
{
    struct tf_reduction *reduction = into;
    const struct tf_reduction *other = from;
    reduction->first_ns = MIN(reduction->first_ns, other->first_ns);
    tf_combine_max(&reduction->last_ns, &other->last_ns);
    tf_combine_max(&reduction->resolution_ns, &other->resolution_ns);
    reduction->ranks += other->ranks;
    reduction->freed_bytes += other->freed_bytes;
}

static int by_time(const void *a, const void *b)
{
    const struct tf_reduction *x = a, *y = b;
    return tf_compare(x->first_ns, y->first_ns) ?: y->strategy - x->strategy ?: x->value - y->value;
}

static void add_step(struct tf_flush *flush, const struct tf_reduction_step *step, bool for_disk)
{
    if (step->strategy >= TF_STRATEGY_N || step->stream > TF_STREAM_N || step->value > TF_BANDS)
        return;
    bool by_duration = step->strategy == TF_STRATEGY_DURATION && step->stream == TF_STREAM_N;
    uint64_t ns = tf_job_ns(flush, step->time);
    uint64_t unit = for_disk ? TF_FIT_STEP_UNIT : flush->image.header.bin_size;
    struct tf_reduction own = {ns,
                               ns,
                               1,
                               step->bins * unit,
                               by_duration ? tf_band_ns(flush, step->value) : 0,
                               for_disk,
                               step->strategy,
                               step->stream,
                               step->value};
    uint8_t key[] = {own.for_disk, own.strategy, own.stream, own.value};
    struct tf_table *all = &flush->reductions;
    struct tf_reduction *entry = tf_table_value(all, tf_table_add(all, key, sizeof key));
    if (entry->ranks)
        combine(entry, &own);
    else
        *entry = own;
}

void tf_reductions_gather(struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    struct tf_table *all = &flush->reductions;
    all->value_size = sizeof(struct tf_reduction);
    for (uint32_t i = 0; i < header->step_count; i++)
        add_step(flush, &header->steps[i], false);
    const struct tf_reduction_step *steps = (const struct tf_reduction_step *)flush->fit.steps.data;
    for (size_t i = 0; i < flush->fit.steps.size / sizeof *steps; i++)
        add_step(flush, &steps[i], true);
    tf_merge(&flush->tree, all, combine);
    if (flush->tree.rank != 0)
        tf_table_free(all);
    else if (all->count) /* the keys are not used again */
        qsort(all->values.data, all->count, all->value_size, by_time);
}

uint64_t tf_reduction_one_in(const struct tf_reduction *reduction)
{
    return reduction->value < TF_BANDS - 1 ? UINT64_C(1) << reduction->value : 0;
}

static const char *describe_ns(uint64_t ns, char *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    unsigned unit = 0;
    for (; value >= 999.5 && unit < 3; unit++)
        value /= 1000;
    snprintf(text, TF_DESCRIPTION_SIZE, value < 999.5 ? "%.3g %s" : "%.0f %s", value, units[unit]);
    return text;
}

const char *tf_reduction_describe(const struct tf_reduction *reduction, char *text)
{
    char time[TF_DESCRIPTION_SIZE];
    if (reduction->stream < TF_STREAM_N && tf_reduction_one_in(reduction))
        snprintf(text, TF_DESCRIPTION_SIZE, "kept one %s record in %" PRIu64,
                 tf_stream_name(reduction->stream), tf_reduction_one_in(reduction));
    else if (reduction->stream < TF_STREAM_N)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped all %s records",
                 tf_stream_name(reduction->stream));
    else if (reduction->strategy == TF_STRATEGY_DURATION)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped calls shorter than %.32s",
                 describe_ns(reduction->resolution_ns, time));
    else if (reduction->strategy == TF_STRATEGY_DEPTH)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped calls more than %u deep", reduction->value);
    else if (reduction->strategy == TF_STRATEGY_CLASS)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped the class %s",
                 tf_class_name(reduction->value));
    else
        snprintf(text, TF_DESCRIPTION_SIZE, "ended the timeline after %.32s",
                 describe_ns(reduction->first_ns, time));
    return text;
}
