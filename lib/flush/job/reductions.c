#include "flush/job/reductions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flush/job/clock.h"
#include "flush/job/job.h"

/* The size of a typical short record, from which that of the dropped calls is estimated. */
#define BYTES_PER_CALL 4.5
#define MAX_ADVICE 1e18

static bool is_sound(const struct tf_reduction_step *step)
{
    return step->strategy < TF_STRATEGY_N && step->stream <= TF_STREAM_N && step->value <= TF_BANDS;
}

static void combine(void *into, const void *from)
{
    struct tf_reduction *reduction = into;
    const struct tf_reduction *other = from;
    if (other->first_ns < reduction->first_ns)
        reduction->first_ns = other->first_ns;
    tf_combine_max(&reduction->last_ns, &other->last_ns);
    tf_combine_max(&reduction->resolution_ns, &other->resolution_ns);
    reduction->ranks += other->ranks;
    reduction->freed_bytes += other->freed_bytes;
}

static void add(struct tf_table *table, const struct tf_reduction *reduction)
{
    uint8_t key[] = {reduction->strategy, reduction->stream, reduction->value};
    struct tf_reduction *entry = tf_table_value(table, tf_table_add(table, key, sizeof key));
    if (entry->ranks)
        combine(entry, reduction);
    else
        *entry = *reduction;
}

static int by_time(const void *a, const void *b)
{
    const struct tf_reduction *x = a, *y = b;
    if (x->first_ns != y->first_ns)
        return x->first_ns < y->first_ns ? -1 : 1;
    return x->strategy != y->strategy ? y->strategy - x->strategy : x->value - y->value;
}

void tf_reductions_gather(struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    struct tf_table all = {.value_size = sizeof(struct tf_reduction)};
    for (uint32_t i = 0; i < header->step_count; i++) {
        const struct tf_reduction_step *step = &header->steps[i];
        if (!is_sound(step))
            continue;
        bool by_duration = step->strategy == TF_STRATEGY_DURATION && step->stream == TF_STREAM_N;
        uint64_t ns = tf_job_ns(flush, step->time);
        add(&all, &(struct tf_reduction){ns, ns, 1, (uint64_t)step->bins * header->bin_size,
                                         by_duration ? tf_band_ns(flush, step->value) : 0,
                                         step->strategy, step->stream, step->value});
    }
    tf_merge(&flush->tree, &all, combine);

    flush->reductions.value_size = all.value_size;
    if (flush->tree.rank == 0 && all.count) {
        qsort(all.values.data, all.count, all.value_size, by_time);
        for (uint32_t i = 0; i < all.count; i++)
            add(&flush->reductions, tf_table_value(&all, i));
    }
    flush->tree.failed |= flush->reductions.failed;
    tf_table_free(&all);
}

/* A power of two, and at least twice the budget. */
static uint64_t round_budget(double bytes, uint64_t budget)
{
    uint64_t size = 1;
    while ((double)size < MAX_ADVICE && ((double)size < bytes || size / 2 < budget))
        size *= 2;
    return size;
}

void tf_reductions_advise(const struct tf_flush *flush, uint64_t calls_seen, uint64_t calls_kept,
                          uint64_t *more, uint64_t *all)
{
    const struct tf_header *header = &flush->image.header;
    *more = *all = 0;
    if (!header->step_count)
        return;
    /* What a step dropped is taken to have kept coming at the rate that it had until then. */
    double budget = (double)header->budget, last = 0, streams = 0;
    for (uint32_t i = 0; i < header->step_count; i++) {
        const struct tf_reduction_step *step = &header->steps[i];
        double growth = (double)(flush->time.end - flush->time.start + 1) /
                        (double)(tf_clamp_ticks(&flush->time, step->time) - flush->time.start + 1);
        last = step->strategy == TF_STRATEGY_OCCURRENCE
                   ? budget * (growth - 1)
                   : (double)step->bins * header->bin_size * growth;
        if (step->stream < TF_STREAM_N)
            streams += last;
    }
    double dropped = calls_seen > calls_kept ? (double)(calls_seen - calls_kept) : 0;
    double bins_share = budget > header->tables_size ? 1 - header->tables_size / budget : 1;
    *all = round_budget(budget + (dropped * BYTES_PER_CALL + streams) / bins_share, header->budget);
    *more = round_budget(budget + last / bins_share, header->budget);
    if (*more > *all)
        *more = *all;
}

uint64_t tf_reduction_one_in(const struct tf_reduction *reduction)
{
    return reduction->value < TF_BANDS - 1 ? UINT64_C(1) << reduction->value : 0;
}

const char *tf_describe_ns(uint64_t ns, char *text)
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
                 tf_describe_ns(reduction->resolution_ns, time));
    else if (reduction->strategy == TF_STRATEGY_DEPTH)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped calls more than %u deep", reduction->value);
    else if (reduction->strategy == TF_STRATEGY_CLASS)
        snprintf(text, TF_DESCRIPTION_SIZE, "dropped the class %s",
                 tf_class_name(reduction->value));
    else
        snprintf(text, TF_DESCRIPTION_SIZE, "ended the timeline after %.32s",
                 tf_describe_ns(reduction->first_ns, time));
    return text;
}
