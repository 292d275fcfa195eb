/* Lost time that no finding accounts for. It is said, so that no report calls such a run healthy.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/losses.h"
#include "analysis/findings/noise.h"
#include "analysis/findings/teams.h"
#include "analysis/windows.h"

#define LEAST_NS (2 * TF_NOTICEABLE_NS)
#define KINDS_NAMED 3

static char *list_losses(const struct tf_lost_time *lost)
{
    struct tf_spent spent = lost->job;
    char *text = tf_copy_text("It goes to");
    for (unsigned named = 0; named < KINDS_NAMED; named++) {
        enum tf_spending most = TF_SPENT_USEFUL + 1;
        for (unsigned i = most; i < TF_SPENT_N; i++)
            most = spent.on[i] > spent.on[most] ? i : most;
        if (named && spent.on[most] < 0.01 * lost->elapsed)
            break;
        char *longer = tf_format("%s%s %s %.0f %%", text, named ? "," : "", tf_spending_words(most),
                                 100 * spent.on[most] / lost->elapsed);
        free(text);
        text = longer;
        spent.on[most] = -1;
    }
    char *sentence = tf_format("%s.", text);
    free(text);
    return sentence;
}

/* The call that has most of the time that is not useful, and who mostly calls it. */
static uint32_t find_place(const struct tf_profile *profile, uint32_t *caller)
{
    double *times = tf_new_times(profile), *callers = tf_new_times(profile);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
                if (activity != TF_ACTIVITY_USEFUL)
                    tf_add_times(times, profile, thread, activity, 1);
    uint32_t call = tf_take_heaviest(times, profile, 0);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            TF_EACH (path, thread->paths)
                if (path->function == call && path->parent != TF_NONE)
                    callers[thread->paths.at[path->parent].function] += (double)path->exclusive;
    *caller = tf_take_heaviest(callers, profile, 0);
    /* A construct has its place in its name. */
    if (call != TF_NONE && profile->functions.at[call].class_ == TF_CLASS_OPENMP)
        *caller = TF_NONE;
    return call;
}

/* The heaviest function that main threads run outside OpenMP's constructs. */
static uint32_t find_serial_work(const struct tf_profile *profile)
{
    struct tf_excess excess = tf_excess_new(profile);
    TF_EACH (rank, profile->ranks)
        if (rank->workers)
            tf_excess_add_roles(&excess, rank->threads.at, TF_NONE, TF_ANY_WORK, 1);
    uint32_t heaviest = tf_take_heaviest(excess.own, profile, 0);
    excess.own = NULL;
    tf_excess_free(&excess);
    return heaviest;
}

static const char *advice_for(const struct tf_waiting *waiting, const struct tf_profile *profile)
{
    bool waits_in_mpi = tf_mpi_waiting(&waiting->lost.job) >= 0.05 * waiting->lost.elapsed;
    if (tf_ranks_present(profile) < profile->ranks.count)
        return "The cause may be on one of the ranks that this report lacks.";
    if (waits_in_mpi && waiting->from_windows && waiting->covered <= 0)
        return "No step was kept in full. Raise TRACEFIT_BUFFER_SIZE, with TRACEFIT_WINDOWS=auto.";
    if (waits_in_mpi && waiting->from_windows)
        return "A larger TRACEFIT_BUFFER_SIZE keeps more steps in full; --waits lists small "
               "causes.";
    if (waits_in_mpi && waiting->covered > 0)
        return "--waits lists the small causes; TRACEFIT_SAMPLE_PERIOD=1ms sees more of the code.";
    if (waits_in_mpi && profile->summary)
        return "The timeline has no partner for these waits. TRACEFIT_CALL_SITES=yes shows their "
               "lines.";
    return "--paths rates each call path; TRACEFIT_SAMPLE_PERIOD=1ms sees more of the code.";
}

void tf_find_unexplained(struct tf_findings *found, const struct tf_profile *profile)
{
    const struct tf_lost_time *lost = &found->waiting.lost;
    double all = lost->elapsed - lost->job.on[TF_SPENT_USEFUL];
    double rest = all;
    TF_EACH (finding, found->findings)
        rest -= tf_is_stuck(finding) ? all : finding->cost;
    if (rest < fmax(fmax(TF_HEALTHY_LOSS * lost->elapsed, LEAST_NS), all / 2))
        return;
    double noise = fmax(tf_machine_delay(profile, false), lost->job.on[TF_SPENT_MACHINE]);
    bool is_noise = rest - noise < fmax(TF_HEALTHY_LOSS * lost->elapsed, LEAST_NS);
    if (is_noise && found->findings.count)
        return;
    /* A little noise has only tipped it over the limit. */
    is_noise &= noise >= 0.01 * lost->elapsed;
    uint32_t caller, call = find_place(profile, &caller);
    struct tf_finding *finding =
        tf_add_finding(found, profile, is_noise ? TF_FINDING_BUSY_MACHINE : TF_FINDING_UNEXPLAINED);
    finding->cost = is_noise ? fmin(rest, noise) : rest;
    finding->waits_in = call;
    finding->headline =
        is_noise
            ? tf_format("%.0f %% of the run was lost, and waiting for CPUs may be why.",
                        100 * rest / lost->elapsed)
            : tf_format("%s%.0f %% of the run was lost, and no single cause was found.",
                        found->findings.count > 1 ? "Another " : "", 100 * rest / lost->elapsed);
    finding->detail = list_losses(lost);
    if (call != TF_NONE)
        *TF_APPEND(finding->listing) =
            tf_format("Most waiting is in %s%s%s.", tf_function_label(profile, call),
                      caller == TF_NONE ? "" : ", called by ",
                      caller == TF_NONE ? "" : tf_function_label(profile, caller));
    uint32_t serial = lost->job.on[TF_SPENT_IDLE] >= all / 3 ? find_serial_work(profile) : TF_NONE;
    if (serial != TF_NONE)
        *TF_APPEND(finding->listing) = tf_format("Threads idle mostly while the main one runs %s.",
                                                 tf_function_label(profile, serial));
    finding->advice = tf_copy_text(is_noise ? "Run it again with a free core for each thread."
                                            : advice_for(&found->waiting, profile));
    finding->evidence = is_noise ? tf_format("waits for a CPU, which can have cost up to %s.",
                                             tf_time(finding->cost).text)
                                 : tf_copy_text("each rank's total times.");
}
