#include "commands/report/html/closeups.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* So many lanes are in view at once, each high enough to be read. */
#define READABLE_LANES 24U
#define MOST_HELD 16U
/* Together they fit in what the windows leave of the limit in calls.c. */
#define CALLS_IN_EACH 12000U
/* Of the run, for a finding that is about a moment. */
#define MOMENT_SHARE 0.02

struct held_closeup {
    struct tf_closeup closeup;
    unsigned cut;   /* the lowest band that it holds */
    uint64_t calls; /* from that band on */
    uint64_t by_band[UINT8_MAX + 1];
};

struct tf_closeups {
    TF_ARRAY(struct held_closeup) held;
    uint16_t *of_lane; /* a bit for each of `held` that shows the lane */
};

static bool has_rank(const struct tf_closeup *closeup, uint32_t rank)
{
    for (uint32_t i = 0; i < closeup->rank_count; i++)
        if (closeup->ranks[i] == rank)
            return true;
    return false;
}

static void add_rank(struct tf_closeup *closeup, uint32_t rank, uint32_t ranks, uint32_t most)
{
    if (rank >= ranks || closeup->rank_count >= most || has_rank(closeup, rank))
        return;
    uint32_t at = closeup->rank_count++;
    for (; at && closeup->ranks[at - 1] > rank; at--)
        closeup->ranks[at] = closeup->ranks[at - 1];
    closeup->ranks[at] = rank;
}

/* Those of the spots, then the worst, and the neighbours of the first to compare with. */
static void choose_ranks(struct tf_closeup *closeup, const struct tf_finding *finding,
                         const struct tf_lanes *lanes)
{
    uint32_t ranks = lanes->archive->ranks, first = TF_NONE;
    uint64_t fitting = (uint64_t)READABLE_LANES * ranks / lanes->threads;
    uint32_t most = (uint32_t)MAX(2, MIN(fitting, TF_CLOSEUP_RANKS));
    if (finding->ranks.count)
        first = finding->ranks.at[0];
    if (finding->wait.to > 0)
        add_rank(closeup, first = finding->wait.rank, ranks, most);
    if (finding->cause.to > 0)
        add_rank(closeup, first = finding->cause.rank, ranks, most);
    TF_EACH (rank, finding->ranks)
        add_rank(closeup, *rank, ranks, MAX(1, most - 2));
    if (first == TF_NONE)
        return;
    add_rank(closeup, first + 1, ranks, most);
    add_rank(closeup, first - 1, ranks, most);
}

static bool has_spot(const struct tf_finding *finding)
{
    return finding->cause.to > 0 || finding->wait.to > 0;
}

struct tf_closeup tf_closeup_of(const struct tf_finding *finding, const struct tf_lanes *lanes)
{
    double from = finding->from, to = finding->to;
    if (has_spot(finding)) {
        const struct tf_spot *one = finding->cause.to > 0 ? &finding->cause : &finding->wait;
        const struct tf_spot *other = finding->wait.to > 0 ? &finding->wait : one;
        from = fmin(one->from, other->from);
        to = fmax(one->to, other->to);
    }
    /* With some of the time before and after it, to compare with. */
    double run = (double)tf_archive_ns(lanes->archive, lanes->archive->length);
    double margin = to > from ? (to - from) / (has_spot(finding) ? 2 : 4) : MOMENT_SHARE * run;
    struct tf_closeup closeup = {.from = (uint64_t)fmax(from - margin, 0),
                                 .to = (uint64_t)fmax(fmin(to + margin, fmax(run, to)), 0)};
    if (lanes->threads > READABLE_LANES)
        choose_ranks(&closeup, finding, lanes);
    return closeup;
}

struct tf_closeups *tf_closeups_new(const struct tf_findings *found, struct tf_lanes *lanes)
{
    struct tf_closeups *closeups = tf_allocate(1, sizeof *closeups);
    TF_EACH (finding, found->findings) {
        if (!has_spot(finding) || closeups->held.count == MOST_HELD)
            continue;
        *TF_APPEND(closeups->held) =
            (struct held_closeup){.closeup = tf_closeup_of(finding, lanes)};
        if (finding->cause.to > 0)
            tf_lanes_add(lanes, finding->cause.rank, finding->cause.thread);
        if (finding->wait.to > 0)
            tf_lanes_add(lanes, finding->wait.rank, finding->wait.thread);
    }
    closeups->of_lane = tf_allocate(lanes->count, sizeof *closeups->of_lane);
    for (uint32_t lane = 0; lane < lanes->count; lane++)
        for (size_t i = 0; i < closeups->held.count; i++) {
            const struct tf_closeup *closeup = &closeups->held.at[i].closeup;
            if (!closeup->rank_count ||
                has_rank(closeup, lanes->archive->locations.at[lanes->locations[lane]].rank))
                closeups->of_lane[lane] |= (uint16_t)(1U << i);
        }
    return closeups;
}

void tf_closeups_free(struct tf_closeups *closeups)
{
    free(closeups->held.at);
    free(closeups->of_lane);
    free(closeups);
}

static bool belongs(const struct held_closeup *held, uint64_t start, uint64_t end, uint8_t band)
{
    return start <= held->closeup.to && end >= held->closeup.from && band >= held->cut;
}

void tf_closeups_count(struct tf_closeups *closeups, uint32_t lane, uint64_t start, uint64_t end,
                       uint8_t band)
{
    for (unsigned bits = closeups->of_lane[lane]; bits; bits &= bits - 1) {
        struct held_closeup *held = &closeups->held.at[__builtin_ctz(bits)];
        if (!belongs(held, start, end, band))
            continue;
        held->by_band[band]++;
        held->calls++;
        while (held->calls > CALLS_IN_EACH)
            held->calls -= held->by_band[held->cut++];
    }
}

bool tf_closeups_hold(const struct tf_closeups *closeups, uint32_t lane, uint64_t start,
                      uint64_t end, uint8_t band)
{
    for (unsigned bits = closeups->of_lane[lane]; bits; bits &= bits - 1)
        if (belongs(&closeups->held.at[__builtin_ctz(bits)], start, end, band))
            return true;
    return false;
}

uint64_t tf_closeups_shortest(const struct tf_closeups *closeups)
{
    uint64_t shortest = UINT64_MAX;
    TF_EACH (held, closeups->held)
        shortest = MIN(shortest, held->closeup.to - held->closeup.from);
    return shortest;
}
