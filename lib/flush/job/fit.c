#include "flush/job/fit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "flush/job/clock.h"
#include "flush/job/weigh.h"
#include "flush/job/windows.h"
#include "flush/state/directory.h"
#include "image/strategies.h"

/* What is no record, for the first attempt: definitions, and the time-resolved profile. */
#define BYTES_PER_REGION 160U
#define BYTES_PER_LOCATION 300U
#define BYTES_PER_RANK 8192U

#define LAST_ATTEMPT 4U
#define SIZE_UNIT 64U /* of what the strategies are told */

struct fit {
    struct tf_flush *flush;
    struct tf_policy policy;
    uint32_t least[TF_WINDOW_REASON_N];
};

static uint64_t sum_over_ranks(struct tf_flush *flush, uint64_t value)
{
    tf_allreduce(&flush->tree, &value, sizeof value, tf_combine_sum);
    return value;
}

static uint64_t most_of_ranks(struct tf_flush *flush, uint64_t value)
{
    tf_allreduce(&flush->tree, &value, sizeof value, tf_combine_max);
    return value;
}

/* An image before version 4 has none. Ranks that differ all go by the least size. */
static void read_policy(struct fit *fit)
{
    struct tf_flush *flush = fit->flush;
    const struct tf_policy *stored = TF_IMAGE_AT(
        &flush->image, flush->image.header.sections[TF_SECTION_POLICY], struct tf_policy);
    if (stored)
        fit->policy = *stored;
    fit->policy.stage_count = MIN(fit->policy.stage_count, TF_MAX_STAGES);
    struct tf_axes needed = tf_policy_axes(&fit->policy), axes = flush->image.header.axes;
    bool is_sound = (needed.classes == 1 || needed.classes == axes.classes) &&
                    (needed.band_fold || !axes.band_fold);
    for (unsigned i = 0; i < TF_CLASS_N; i++)
        is_sound &= fit->policy.class_order[i] < TF_CLASS_N;
    if (!is_sound)
        fit->policy.stage_count = 0;
    /* Negated, they rise from none over `auto` to the sizes, and from the largest of those down. */
    uint64_t size = fit->policy.trace_size;
    flush->fit.size = -most_of_ranks(flush, -size);
}

/* Brings this rank to the coarsest resolution of any rank, unless it is to keep its own. */
static void unify_resolution(struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    struct tf_cut *cut = &flush->selection.cut;
    uint64_t coarsest = most_of_ranks(flush, tf_band_ns(flush, cut->band));
    /* The ticks of two hosts of one kind differ a little. */
    coarsest += coarsest / 64;
    bool follows = !header->own_resolution && !header->axes.band_fold && !flush->missing;
    while (follows && cut->band < TF_BANDS - 1 && tf_band_ns(flush, cut->band + 1U) <= coarsest)
        cut->band++;
    flush->job.resolution_ns = most_of_ranks(flush, tf_band_ns(flush, cut->band));
}

/* Returns the bytes of the open partitions. */
static uint64_t size_rows(const struct tf_flush *flush, const struct tf_weights *weights,
                          const struct tf_cut *cut, uint32_t *sizes)
{
    struct tf_axes axes = flush->image.header.axes;
    uint64_t total = 0;
    for (unsigned row = 0; row < tf_row_count(axes); row++) {
        uint64_t bytes = 0;
        for (unsigned band = tf_lowest_open_band(axes, cut, row); band < TF_BANDS; band++)
            bytes += weights->by_partition[row * TF_BANDS + band];
        total += bytes;
        /* No step drops what a rule has selected. */
        if (row < TF_PINNED_ROW && tf_lowest_open_band(axes, cut, row) < TF_BANDS)
            bytes -= weights->by_partition[row * TF_BANDS + TF_SELECTED_BAND];
        sizes[row] = (uint32_t)MIN((bytes + SIZE_UNIT - 1) / SIZE_UNIT, UINT32_MAX);
    }
    return total;
}

static uint32_t classes_with_calls(const struct tf_flush *flush, const uint32_t *sizes)
{
    struct tf_axes axes = flush->image.header.axes;
    uint32_t classes = 0;
    for (unsigned row = TF_FIRST_CALL_ROW; row < tf_row_count(axes); row++)
        if (sizes[row])
            classes |= 1U << (TF_FIRST_CALL_CLASS + (row - TF_FIRST_CALL_ROW) / axes.depths);
    return classes;
}

/* Passing over empty bands is one step to the user. */
static void log_step(struct tf_flush *flush, struct tf_reduction_step step, uint64_t freed)
{
    struct tf_bytes *steps = &flush->fit.steps;
    struct tf_reduction_step *last =
        steps->size ? (struct tf_reduction_step *)(steps->data + steps->size) - 1 : NULL;
    step.bins = (uint32_t)MIN((freed + TF_FIT_STEP_UNIT - 1) / TF_FIT_STEP_UNIT, UINT32_MAX);
    if (last && !last->bins && last->strategy == step.strategy && last->stream == step.stream)
        *last = step;
    else if (!tf_bytes_add(steps, &step, sizeof step))
        tf_flush_fail(flush, "out of memory");
}

static void end_timeline(struct tf_flush *flush, uint64_t share)
{
    struct tf_weights *weights = tf_weigh(flush);
    if (!weights)
        return;
    unsigned slice = 0;
    uint64_t bytes = 0;
    while (share && slice < TF_TIME_SLICES && bytes + weights->by_time[slice] <= share)
        bytes += weights->by_time[slice++];
    struct tf_selection *selection = &flush->selection;
    selection->until = MAX(tf_slice_start(flush, slice), 1);
    selection->cut.full_time = MIN(selection->cut.full_time ?: UINT64_MAX, selection->until);
    log_step(
        flush,
        (struct tf_reduction_step){selection->until, 0, TF_STRATEGY_OCCURRENCE, TF_STREAM_N, 0, 0},
        weights->base - bytes);
    tf_weights_free(weights);
}

/* Windows get a quarter of the share, and five eighths if the resolution is then no more than twice
 * as coarse. */
static void widen_cut(struct fit *fit, const struct tf_weights *weights, uint64_t share)
{
    struct tf_flush *flush = fit->flush;
    uint32_t *sizes = tf_flush_alloc(flush, TF_MAX_ROWS, sizeof *sizes);
    struct tf_cut *cut = &flush->selection.cut;
    unsigned needed_band = TF_BANDS;
    uint64_t bytes = weights && sizes ? size_rows(flush, weights, cut, sizes) : 0;
    while (bytes && share) {
        struct tf_question question = {&fit->policy,
                                       flush->image.header.axes,
                                       sizes,
                                       classes_with_calls(flush, sizes),
                                       MAX(tf_duration_ns(&flush->time, 1000), 1),
                                       flush->time.end};
        struct tf_cut wider = *cut;
        struct tf_reduction_step step = tf_widen_cut(&question, &wider);
        if (bytes <= share) {
            needed_band = MIN(needed_band, cut->band);
            uint64_t room = wider.band <= needed_band + 1 ? share / 8 * 5 : share / 4;
            if (bytes <= share - MIN(room, weights->whole_windows))
                break;
        }
        if (step.strategy == TF_STRATEGY_OCCURRENCE)
            break;
        *cut = wider;
        uint64_t before = bytes;
        bytes = size_rows(flush, weights, cut, sizes);
        log_step(flush, step, before - bytes);
    }
    free(sizes);
    if (!flush->missing && (bytes > share || !share))
        end_timeline(flush, share);
}

static uint64_t weigh_windows(const struct tf_weights *weights, enum tf_window_reason reason,
                              uint32_t least)
{
    uint64_t bytes = 0;
    const struct tf_own_window *own =
        weights ? (const struct tf_own_window *)weights->windows.data : NULL;
    for (size_t i = 0; own && i < weights->windows.size / sizeof *own; i++)
        if (own[i].reason == reason && own[i].stored.priority >= least)
            bytes += weights->by_window[i] + 1;
    return bytes;
}

/* Collective. Finds the least priority with which they fit in `room`, and returns their bytes. */
static uint64_t fit_windows(struct fit *fit, const struct tf_weights *weights,
                            enum tf_window_reason reason, uint64_t room)
{
    uint32_t low = 0;
    for (uint32_t high = UINT16_MAX + 1; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (sum_over_ranks(fit->flush, weigh_windows(weights, reason, middle)) <= room)
            high = middle;
        else
            low = middle + 1;
    }
    fit->least[reason] = low;
    return sum_over_ranks(fit->flush, weigh_windows(weights, reason, low));
}

/* How many of TF_FADING_SHARES it has of the band below the cut. A rank that is written more
 * coarsely than it was recorded has all. */
static unsigned fading_left(struct tf_flush *flush)
{
    const struct tf_windows *table = tf_windows_of(flush);
    if (!table || table->stopped)
        return 0;
    bool is_whole = flush->selection.cut.band > flush->image.header.cut.band;
    return is_whole ? TF_FADING_SHARES : MIN(table->fading, TF_FADING_SHARES);
}

/* So that ranks do not look imbalanced, none shows more than those that recorded most coarsely. */
static void unify_fading(struct tf_flush *flush)
{
    unsigned own = fading_left(flush);
    bool is_coarsest = flush->selection.cut.band == flush->image.header.cut.band;
    uint64_t common = most_of_ranks(flush, is_coarsest ? own : 0);
    flush->selection.fading_share = own ? (uint32_t)MIN(common, own) * TF_WHOLE_SHARE / own : 0;
}

static void fill_the_rest(struct fit *fit, const struct tf_weights *weights, uint64_t allowance)
{
    struct tf_flush *flush = fit->flush;
    uint64_t base = sum_over_ranks(flush, weights ? weights->base : 0);
    uint64_t room =
        most_of_ranks(flush, flush->selection.until) ? 0 : allowance - MIN(allowance, base);
    uint64_t used = fit_windows(fit, weights, TF_WINDOW_SLOW, room / 2);
    used += fit_windows(fit, weights, TF_WINDOW_SAMPLE, room - used);
    uint64_t fading = sum_over_ranks(flush, weights && fading_left(flush) ? weights->fading : 0);
    uint64_t share = MIN((room - used) / (fading / TF_WHOLE_SHARE + 1), TF_WHOLE_SHARE);
    flush->selection.fading_share = fading_left(flush) ? (uint32_t)share : 0;
    flush->fit.expected = base + used + fading * share / TF_WHOLE_SHARE;
    flush->fit.lost_windows =
        most_of_ranks(flush, !tf_cut_is_pristine(flush, &flush->selection.cut)) &&
        (fit->least[TF_WINDOW_SAMPLE] || fit->least[TF_WINDOW_SLOW]);
}

static uint64_t first_allowance(struct tf_flush *flush)
{
    uint64_t size = tf_trace_bytes(flush->fit.size);
    uint64_t others = most_of_ranks(flush, flush->image.header.region_count) * BYTES_PER_REGION +
                      flush->job.locations * BYTES_PER_LOCATION +
                      (uint64_t)flush->tree.ranks * BYTES_PER_RANK;
    return size - MIN(size / 32 + others, size / 2);
}

static void reduce_to_size(struct fit *fit)
{
    struct tf_flush *flush = fit->flush;
    uint64_t allowance = flush->fit.attempt ? flush->fit.allowance : first_allowance(flush);
    if (!flush->fit.attempt && sum_over_ranks(flush, tf_weight_bound(flush)) <= allowance) {
        flush->fit.expected = allowance;
        return;
    }
    struct tf_weights *weights = tf_weigh(flush);
    uint64_t own = 0;
    if (weights)
        own = weights->base + weights->in_windows +
              weights->fading * flush->selection.fading_share / TF_WHOLE_SHARE;
    flush->fit.expected = sum_over_ranks(flush, own);
    bool fits = allowance && flush->fit.expected <= allowance;
    if (!fits && flush->fit.size != TF_AUTO_TRACE_SIZE) {
        /* In proportion, so that ranks come to about the same cut. */
        uint64_t base = (weights ? weights->base : 0) + 1;
        double part = (double)base / (double)sum_over_ranks(flush, base);
        widen_cut(fit, weights, allowance ? MAX((uint64_t)(part * (double)allowance), 1) : 0);
        unify_resolution(flush);
        tf_weights_free(weights);
        weights = tf_weigh(flush);
    }
    if (!fits)
        fill_the_rest(fit, weights, allowance);
    tf_weights_free(weights);
}

void tf_fit(struct tf_flush *flush)
{
    struct fit fit = {.flush = flush};
    struct tf_selection *selection = &flush->selection;
    selection->cut = flush->image.header.cut;
    read_policy(&fit);
    unify_resolution(flush);
    unify_fading(flush);
    tf_release_image(flush);
    if (flush->fit.size)
        reduce_to_size(&fit);
    tf_windows_agree(flush, fit.least);
    tf_release_image(flush);
}

static uint64_t file_size(struct tf_flush *flush, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    return tf_staging_path(flush, name, path) && stat(path, &status) == 0 ? (uint64_t)status.st_size
                                                                          : 0;
}

static uint64_t archive_size(struct tf_flush *flush)
{
    uint64_t bytes = 0;
    if (flush->tree.rank == 0)
        bytes = file_size(flush, TF_ARCHIVE_NAME ".otf2") +
                file_size(flush, TF_ARCHIVE_NAME ".def") +
                file_size(flush, TF_ARCHIVE_NAME ".marker");
    for (uint32_t i = 0; i < 2 * flush->location_count; i++) {
        char name[64];
        snprintf(name, sizeof name, TF_ARCHIVE_NAME "/%" PRIu64 ".%s", flush->locations[i / 2].id,
                 i % 2 ? "def" : "evt");
        bytes += file_size(flush, name);
    }
    return sum_over_ranks(flush, bytes);
}

void tf_fit_check(struct tf_flush *flush)
{
    struct tf_fit *fit = &flush->fit;
    if (!fit->size || fit->size == TF_AUTO_TRACE_SIZE)
        return;
    uint64_t bytes = archive_size(flush);
    if (bytes <= fit->size)
        return;
    if (fit->attempt && !fit->allowance) {
        if (flush->tree.rank == 0)
            tf_flush_warn(flush,
                          "TRACEFIT_TRACE_SIZE is too small: with no timeline at all, the archive "
                          "takes %" PRIu64 " bytes",
                          bytes);
        return;
    }
    /* The excess may be in the estimates or beside them. Each attempt leaves a wider margin. */
    uint64_t excess = (bytes - fit->size + fit->size / 32) << fit->attempt;
    uint64_t scaled = (uint64_t)((double)fit->expected * (double)fit->size / (double)bytes);
    fit->allowance = MAX(scaled / 8 * 7 >> fit->attempt * fit->attempt,
                         fit->expected - MIN(fit->expected, excess));
    if (fit->attempt + 1 >= LAST_ATTEMPT)
        fit->allowance = 0;
    fit->retries = true;
}
