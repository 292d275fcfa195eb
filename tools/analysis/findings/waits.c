/* Who keeps whom waiting: receives whose message was sent late, and collectives that a rank joined
 * late. A thinned timeline has only some of them, and each counts for those that it stands for. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/collectives.h"
#include "analysis/efficiency.h"
#include "analysis/findings/blame.h"
#include "analysis/findings/detector.h"
#include "analysis/thinning.h"
#include "analysis/windows.h"
#include "common/sorter.h"

/* Of the run: what one rank must wait in a short one, or all ranks on average in a long one. */
#define CLEAR_SHARE 0.25
#define LASTING_SHARE 0.05
#define NOTICEABLE_SKEW_NS 1000000U

enum { MESSAGES, COLLECTIVES, KIND_N };

struct wait {
    uint64_t call; /* with `location`: the call that waits */
    uint64_t ns;
    uint64_t end; /* in ns of the run; the same for all members of a collective */
    uint32_t location, region, culprit, kind;
};

struct sums {
    double *by_culprit, *by_victim, *by_region, all; /* weighted */
    double seen;                                     /* not weighted */
    struct tf_thinning thinning;
};

struct waits {
    struct tf_archive *archive;
    const struct tf_profile *profile;
    struct tf_sorter *sorter;
    uint64_t skew; /* the most ns by which an effect precedes its cause, in another tool's trace */
    uint64_t first, last; /* ticks: the events of MPI lie between them */
};

static int by_call(const void *left, const void *right)
{
    const struct wait *a = left, *b = right;
    TF_ORDER_BY(a->location, b->location);
    TF_ORDER_BY(a->call, b->call);
    TF_ORDER_BY(b->ns, a->ns);
    return 0;
}

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct waits *waits = tf_allocate(1, sizeof *waits);
    *waits = (struct waits){archive, profile,
                            tf_sorter_new(sizeof(struct wait), by_call, TF_SORTER_MEMORY),
                            .first = UINT64_MAX};
    return waits;
}

static void on_event(void *state, const struct tf_event *event)
{
    struct waits *waits = state;
    waits->first = MIN(waits->first, event->time);
    waits->last = MAX(waits->last, event->time);
}

static void note(struct waits *waits, const struct tf_participant *waiting,
                 const struct tf_participant *late, uint32_t kind)
{
    const struct tf_archive *archive = waits->archive;
    uint64_t until = late->first.time < waiting->last.time ? late->first.time : waiting->last.time;
    uint64_t lead = archive->ours ? 0 : tf_archive_ns(archive, late->first.time - until);
    waits->skew = lead > waits->skew ? lead : waits->skew;
    const struct tf_profile *profile = waits->profile;
    uint32_t culprit = archive->locations.at[late->self].rank;
    uint32_t victim = archive->locations.at[waiting->last.location].rank;
    uint64_t from = MAX(tf_archive_since(archive, waiting->entered), profile->part.from);
    uint64_t to = MIN(tf_archive_since(archive, until), profile->part.to);
    if (from < to && waiting->last.region != TF_NONE && !profile->ranks.at[culprit].missing &&
        !profile->ranks.at[victim].missing)
        tf_sorter_add(waits->sorter,
                      &(struct wait){waiting->last.call, to - from, to, waiting->last.location,
                                     waiting->last.region, culprit, kind});
}

static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    note(self, receive, send, MESSAGES);
}

static void on_collective(void *self, const struct tf_participant *members, size_t count)
{
    struct waits *waits = self;
    struct tf_dependence dependence = tf_collective_dependence(waits->archive, members, count);
    for (size_t i = 0; i < count; i++) {
        const struct tf_participant *awaited = tf_awaited(&dependence, &members[i]);
        if (awaited)
            note(waits, &members[i], awaited, COLLECTIVES);
    }
}

static uint32_t largest(const double *values, size_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

static void judge(struct tf_findings *found, const struct tf_profile *profile,
                  const struct tf_archive *archive, const struct sums *sums, uint32_t kind)
{
    if (sums->all <= 0)
        return;
    double ranks = (double)tf_ranks_present(profile), run = tf_longest_rank_time(profile),
           in_mpi = 0;
    TF_EACH (rank, profile->ranks) {
        struct tf_rank_time spent = tf_time_of_rank(rank);
        in_mpi += spent.main[TF_ACTIVITY_MPI] + spent.workers[TF_ACTIVITY_MPI];
    }
    /* No estimate exceeds the time in MPI, which is exact. */
    double one_in = sums->thinning.one_in, scale = fmin(1, fmax(sums->seen, in_mpi) / sums->all);
    uint32_t culprit = largest(sums->by_culprit, archive->ranks);
    uint32_t victim = largest(sums->by_victim, archive->ranks);
    double longest = fmin(scale * sums->by_victim[victim], run);
    double blame = sums->by_culprit[culprit] / sums->all;
    double mean = fmin(scale * sums->all / ranks, longest);
    /* Noise makes all ranks late in turn; a cause makes one. */
    bool one_cause = blame >= (ranks > 2 ? 0.6 : 0.85) &&
                     longest - tf_run_queue_share(&profile->ranks.at[culprit]) * run >=
                         fmax(2 * TF_NOTICEABLE_NS, CLEAR_SHARE * run);
    if (!one_cause && (run < TF_LASTING_NS || mean < LASTING_SHARE * run))
        return;
    struct tf_finding *finding = tf_add_finding(
        found, profile, kind == MESSAGES ? TF_FINDING_LATE_SENDER : TF_FINDING_IMBALANCE);
    uint32_t region = largest(sums->by_region, archive->regions.count);
    *TF_APPEND(finding->ranks) = culprit;
    finding->function = tf_excess_function(profile, &profile->ranks.at[culprit], mean / 5);
    finding->waits_in = region < profile->functions.count ? region : TF_NONE;
    finding->cost = mean;
    finding->headline = tf_format("%s: %s causes %.0f %% of the waiting, which is mostly in %s.",
                                  kind == MESSAGES ? "Late sender" : "Wait at collectives",
                                  tf_rank_phrase(profile, culprit).text, 100 * blame,
                                  tf_function_label(profile, region));
    finding->detail =
        tf_format("Ranks wait %s on average, %.0f %% of the run; the longest is %s%s.",
                  tf_time(mean).text, 100 * mean / run, tf_time(longest).text,
                  one_in > 1 ? tf_phrase(" (estimated from 1 in %.0f)", one_in).text : "");
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct waits *waits = state;
    const struct tf_archive *archive = waits->archive;
    struct sums sums[KIND_N];
    for (unsigned kind = 0; kind < KIND_N; kind++)
        sums[kind] =
            (struct sums){tf_allocate(archive->ranks, sizeof(double)),
                          tf_allocate(archive->ranks, sizeof(double)),
                          tf_allocate(archive->regions.count, sizeof(double)),
                          .thinning = tf_thinning_of(
                              profile, kind == MESSAGES ? TF_STREAM_MESSAGE : TF_STREAM_COLLECTIVE,
                              MAX(tf_archive_since(archive, waits->first), profile->part.from),
                              MIN(tf_archive_since(archive, waits->last), profile->part.to))};
    /* A call that completes several requests waits once, for the latest. */
    struct wait previous = {.location = TF_NONE};
    for (const struct wait *wait; (wait = tf_sorter_peek(waits->sorter));
         previous = *wait, tf_sorter_pop(waits->sorter)) {
        if ((wait->location == previous.location && wait->call == previous.call) ||
            wait->ns <= waits->skew)
            continue;
        struct sums *sum = &sums[wait->kind];
        double ns = (double)wait->ns * tf_thinning_weight(&sum->thinning, wait->end);
        sum->by_culprit[wait->culprit] += ns;
        sum->by_victim[archive->locations.at[wait->location].rank] += ns;
        sum->by_region[wait->region] += ns;
        sum->all += ns;
        sum->seen += (double)wait->ns;
    }
    for (unsigned kind = 0; kind < KIND_N; kind++) {
        judge(found, profile, archive, &sums[kind], kind);
        free(sums[kind].by_culprit);
        free(sums[kind].by_victim);
        free(sums[kind].by_region);
        tf_thinning_free(&sums[kind].thinning);
    }
    if (waits->skew >= NOTICEABLE_SKEW_NS)
        tf_add_gap(
            found,
            tf_format("Clocks that agree: they are %s apart, so shorter waits are not counted.",
                      tf_time((double)waits->skew).text),
            "");
    tf_sorter_free(waits->sorter);
    free(waits);
}

const struct tf_detector tf_waits_detector = {.event_kinds = TF_MPI_EVENTS,
                                              .start = start,
                                              .event = on_event,
                                              .message = on_message,
                                              .collective = on_collective,
                                              .finish = finish};
