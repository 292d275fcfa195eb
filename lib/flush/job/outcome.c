#include "flush/job/outcome.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flush/job/reductions.h"
#include "flush/job/regions.h"
#include "flush/state/directory.h"
#include "flush/state/part.h"
#include "image/policy.h"

#define MAX_PRINTED_WARNINGS 10U
#define MAX_NAMED_RANKS 16U
#define LINE_SIZE 1024U

/* The size of a typical short record, from which that of the dropped calls is estimated. */
#define BYTES_PER_CALL 4.5
#define MAX_ADVICE 1e18

static void combine_totals(void *into, const void *from)
{
    struct tf_region_totals *totals = &((struct tf_region_value *)into)->totals;
    const struct tf_region_totals *other = &((const struct tf_region_value *)from)->totals;
    totals->calls += other->calls;
    totals->kept += other->kept;
    totals->samples += other->samples;
    totals->inclusive_ns += other->inclusive_ns;
    totals->exclusive_ns += other->exclusive_ns;
    totals->missed_calls += other->missed_calls;
    totals->missed_ns += other->missed_ns;
    totals->throttled |= other->throttled;
    totals->estimated |= other->estimated;
}

_Static_assert(sizeof(struct tf_sums) <= TF_MAX_VALUE_SIZE, "tf_allreduce has no room for more");

static void combine_sums(void *into, const void *from)
{
    struct tf_sums *sums = into;
    const struct tf_sums *other = from;
    for (unsigned i = 0; i < TF_CLASS_N; i++) {
        sums->seen[i] += other->seen[i];
        sums->kept[i] += other->kept[i];
    }
    for (unsigned i = 0; i < TF_LIMIT_N; i++)
        sums->limits[i] += other->limits[i];
    tf_combine_max(&sums->keep_more, &other->keep_more);
    tf_combine_max(&sums->keep_all, &other->keep_all);
    sums->damaged |= other->damaged;
}

static void add_notes(struct tf_flush *flush)
{
    struct tf_list notes = TF_LIST(flush, flush->image.header.notes, struct tf_note);
    for (uint32_t i = 0; i < notes.count; i++) {
        const char *text =
            tf_image_text(&flush->image, notes.refs[i] + (tf_ref)offsetof(struct tf_note, text));
        if (!text[0])
            continue;
        bool *printed =
            tf_table_value(&flush->warnings, tf_table_add(&flush->warnings, text, strlen(text)));
        /* The recorder prints those of rank 0 only. */
        *printed = flush->request->live && flush->tree.rank == 0;
    }
    free(notes.refs);
}

/* A power of two, and at least twice the budget. */
static uint64_t round_budget(double bytes, uint64_t budget)
{
    uint64_t size = 1;
    while ((double)size < MAX_ADVICE && ((double)size < bytes || size / 2 < budget))
        size *= 2;
    return size;
}

/* Estimates the budgets that would have spared this rank its last reduction, and all of them. */
static void advise(const struct tf_flush *flush, struct tf_outcome *outcome)
{
    const struct tf_header *header = &flush->image.header;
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
    double dropped = (double)(outcome->own_seen - MIN(outcome->own_seen, outcome->own_kept));
    double bins_share = budget > header->tables_size ? 1 - header->tables_size / budget : 1;
    uint64_t all =
        round_budget(budget + (dropped * BYTES_PER_CALL + streams) / bins_share, header->budget);
    uint64_t more = round_budget(budget + last / bins_share, header->budget);
    outcome->sums.keep_all = all;
    outcome->sums.keep_more = MIN(more, all);
}

static void sum_up(struct tf_flush *flush)
{
    struct tf_outcome *outcome = flush->outcome;
    struct tf_sums *sums = &outcome->sums;
    for (uint32_t i = 0; i < flush->regions.count; i++) {
        const struct tf_region_totals *totals = tf_totals_of(flush, i);
        uint32_t class_ = tf_region_key(flush, i)->class_;
        sums->seen[class_] += totals->calls;
        sums->kept[class_] += totals->kept;
        outcome->own_seen += totals->calls;
        outcome->own_kept += totals->kept;
    }
    memcpy(sums->limits, flush->image.header.limits, sizeof sums->limits);
    advise(flush, outcome);
    sums->damaged = flush->image.damage;
    tf_allreduce(&flush->tree, sums, sizeof *sums, combine_sums);
    flush->job.damaged = sums->damaged;
    for (unsigned i = 0; i < TF_CLASS_N; i++) {
        outcome->calls_seen += sums->seen[i];
        outcome->calls_kept += sums->kept[i];
    }
}

static void append(void *bytes, const void *item, size_t size)
{
    tf_bytes_add(bytes, item, size);
}

static void gather_texts(struct tf_flush *flush)
{
    struct tf_outcome *outcome = flush->outcome;
    const struct tf_header *header = &flush->image.header;
    const tf_ref refs[] = {header->program, header->command, header->policy};
    bool is_first = tf_lowest_rank(&flush->tree, !flush->missing) == flush->tree.rank;
    struct tf_funnel funnel = {&flush->tree, append, &outcome->texts, {0}};
    for (unsigned i = 0; is_first && i < 3; i++) {
        const char *text = tf_image_text(&flush->image, refs[i]);
        tf_funnel_put(&funnel, text, strnlen(text, PATH_MAX));
        tf_funnel_put(&funnel, "", 1);
    }
    tf_funnel_close(&funnel);
    /* Three more ends, in case another rank ran out of memory and its texts are lost. */
    if (!tf_bytes_add(&outcome->texts, NULL, 3) || outcome->texts.failed) {
        tf_flush_fail(flush, "out of memory");
        return;
    }
    outcome->program = (const char *)outcome->texts.data;
    outcome->command = strchr(outcome->program, '\0') + 1;
    outcome->policy = strchr(outcome->command, '\0') + 1;
}

static void gather_missing(struct tf_flush *flush)
{
    struct tf_bytes *missing = &flush->outcome->missing;
    struct tf_funnel funnel = {&flush->tree, append, missing, {0}};
    if (flush->missing)
        tf_funnel_put(&funnel, &flush->tree.rank, sizeof flush->tree.rank);
    tf_funnel_close(&funnel);
    flush->tree.failed |= missing->failed;

    const uint32_t *ranks = (const uint32_t *)missing->data;
    size_t count = missing->size / sizeof *ranks, at = 0;
    char list[MAX_NAMED_RANKS * 24] = "", *end = list;
    for (unsigned named = 0; at < count && named < MAX_NAMED_RANKS; named++, at++) {
        size_t first = at;
        while (at + 1 < count && ranks[at + 1] == ranks[at] + 1)
            at++;
        end += sprintf(end, "%s%u", named ? ", " : "", ranks[first]);
        if (at > first)
            end += sprintf(end, "-%u", ranks[at]);
    }
    if (count)
        tf_flush_warn(flush, "%s %s%s of %u %s missing: no image was left",
                      count > 1 ? "ranks" : "rank", list, at < count ? " and more" : "",
                      flush->tree.ranks, count > 1 ? "are" : "is");
}

void tf_outcome_gather(struct tf_flush *flush)
{
    add_notes(flush);
    gather_texts(flush);
    gather_missing(flush);
    if (flush->image.damage)
        tf_flush_warn(flush, "the image of rank %u is damaged, so some of it is lost: %s",
                      flush->tree.rank, flush->image.damage);
    sum_up(flush);
    for (unsigned i = 0; flush->tree.rank == 0 && i < TF_LIMIT_N; i++)
        if (flush->outcome->sums.limits[i])
            tf_flush_warn(flush, "%" PRIu64 " %s", flush->outcome->sums.limits[i],
                          tf_limit_meaning(i));
    tf_merge(&flush->tree, &flush->warnings, NULL);
    tf_merge(&flush->tree, &flush->regions, combine_totals);
    tf_reductions_gather(flush);
}

/* As TRACEFIT_BUFFER_SIZE takes it. */
static const char *describe_size(uint64_t bytes, char text[24])
{
    unsigned unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit < 4; unit++)
        bytes /= 1024;
    snprintf(text, 24, "%" PRIu64 "%.*s", bytes, unit > 0, &" KMGT"[unit]);
    return text;
}

/* Whether the closing lines name this step: of each strategy and stream only the one that went
 * furthest, but every class that was dropped. */
static bool is_final(const struct tf_table *reductions, uint32_t index)
{
    const struct tf_reduction *step = tf_table_value(reductions, index);
    for (uint32_t i = 0; i < reductions->count; i++) {
        const struct tf_reduction *other = tf_table_value(reductions, i);
        bool further = step->stream < TF_STREAM_N          ? other->value > step->value
                       : other->strategy != step->strategy ? false
                       : step->strategy == TF_STRATEGY_DEPTH
                           ? other->value < step->value
                           : step->strategy == TF_STRATEGY_DURATION && other->value > step->value;
        if (other->stream == step->stream && other->for_disk == step->for_disk && further)
            return false;
    }
    return true;
}

static const char *list_reductions(const struct tf_flush *flush, bool for_disk,
                                   char line[LINE_SIZE])
{
    char text[TF_DESCRIPTION_SIZE];
    line[0] = '\0';
    for (uint32_t i = 0; i < flush->reductions.count; i++) {
        const struct tf_reduction *reduction = tf_table_value(&flush->reductions, i);
        size_t used = strlen(line);
        if (reduction->for_disk == for_disk && is_final(&flush->reductions, i))
            snprintf(line + used, LINE_SIZE - used, "%s%s", used ? "; " : "",
                     tf_reduction_describe(reduction, text));
    }
    return line;
}

static void print_for_disk(const struct tf_flush *flush)
{
    char line[LINE_SIZE], size[24];
    bool has_steps = list_reductions(flush, true, line)[0];
    if (has_steps || flush->fit.lost_windows)
        tf_flush_say("to fit in a TRACEFIT_TRACE_SIZE of %s: %s",
                     describe_size(tf_trace_bytes(flush->fit.size), size),
                     has_steps ? line : "left out windows");
}

static void print_for_memory(const struct tf_flush *flush)
{
    const struct tf_sums *sums = &flush->outcome->sums;
    char line[LINE_SIZE], budget[24], more[24], all[24];
    if (!list_reductions(flush, false, line)[0])
        return;
    tf_flush_say("to fit in %s: %s", describe_size(flush->job.budget, budget), line);
    describe_size(sums->keep_more, more);
    if (sums->keep_more == sums->keep_all)
        tf_flush_say("TRACEFIT_BUFFER_SIZE=%s should keep everything", more);
    else
        tf_flush_say("TRACEFIT_BUFFER_SIZE=%s should keep more, and %s everything", more,
                     describe_size(sums->keep_all, all));
}

static void print_closing_lines(const struct tf_flush *flush)
{
    const struct tf_outcome *outcome = flush->outcome;
    const struct tf_flush_job *job = &flush->job;
    tf_flush_say("the trace is %s/" TF_ARCHIVE_NAME ".otf2", flush->request->directory);
    if (outcome->calls_kept < outcome->calls_seen)
        tf_flush_say("kept %" PRIu64 " of %" PRIu64 " calls; the profile counts them all",
                     outcome->calls_kept, outcome->calls_seen);
    else if (outcome->calls_seen || !(job->hooks >> TF_HOOK_SAMPLE & 1))
        tf_flush_say("kept all %" PRIu64 " calls", outcome->calls_seen);
    print_for_memory(flush);
    print_for_disk(flush);
    TF_CALL_PARTS(flush, say, flush);
}

void tf_outcome_print(const struct tf_flush *flush)
{
    if (!flush->request->quiet)
        print_closing_lines(flush);
    uint32_t count = 0;
    for (uint32_t i = 0; i < flush->warnings.count; i++) {
        const bool *printed = tf_table_value(&flush->warnings, i);
        if (!*printed && count++ < MAX_PRINTED_WARNINGS)
            tf_flush_say("warning: %s", (const char *)tf_table_key(&flush->warnings, i));
    }
    if (count > MAX_PRINTED_WARNINGS)
        tf_flush_say("%u more warnings: see " TF_SUMMARY_FILE, count - MAX_PRINTED_WARNINGS);
}
