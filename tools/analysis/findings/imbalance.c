/* Findings that follow from the totals: uneven ranks, uneven threads, serial parts, and time in
 * MPI that no imbalance explains. */
#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/findings/blame.h"
#include "analysis/findings/detector.h"

#define POOR_BALANCE 0.9
/* Between the most and the least busy, in a short run: two cores can differ by a third. */
#define CLEAR_FACTOR 1.45
#define POOR_COMMUNICATION 0.6
#define POOR_COMMUNICATION_LASTING 0.8

/* Whether `most` exceeds `least` by more than noise would make it. */
static bool is_uneven(double most, double least, double balance, double run_queue_wait,
                      double elapsed)
{
    return balance < POOR_BALANCE && most * (1 - balance) >= TF_NOTICEABLE_NS &&
           (elapsed >= TF_LASTING_NS || most * (1 - run_queue_wait) >= CLEAR_FACTOR * least);
}

/* "60 % longer than", "3.2x as long as" */
static struct tf_phrase longer_than(double balance)
{
    return balance > 0.5 ? tf_phrase("%.0f %% longer than", 100 * (1 / balance - 1))
                         : tf_phrase("%.1fx as long as", 1 / balance);
}

/* Two arguments, for "%s%s". */
#define MOSTLY_IN(profile, function)                                                               \
    (function) == TF_NONE ? "" : ", mostly in ",                                                   \
        (function) == TF_NONE ? "" : tf_function_label(profile, function)

static void find_uneven_ranks(struct tf_findings *found, const struct tf_profile *profile,
                              const struct tf_efficiency *run, double elapsed)
{
    const struct tf_profile_rank *busiest = NULL;
    double most = 0, least = INFINITY;
    TF_EACH (rank, profile->ranks) {
        if (rank->missing)
            continue;
        struct tf_rank_time spent = tf_time_of_rank(rank);
        double work = tf_cpu_time_of(&spent).rank_outside_mpi;
        least = fmin(least, work);
        if (work > most)
            most = work, busiest = rank;
    }
    if (!busiest ||
        !is_uneven(most, least, run->mpi_load_balance, tf_run_queue_share(busiest), elapsed))
        return;
    double loss = most * (1 - run->mpi_load_balance);
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_IMBALANCE);
    *TF_APPEND(finding->ranks) = (uint32_t)(busiest - profile->ranks.at);
    finding->function = tf_excess_function(profile, busiest, loss / 5);
    finding->cost = loss;
    finding->headline =
        tf_format("Load imbalance: %s works %s the mean%s%s.",
                  tf_rank_phrase(profile, finding->ranks.at[0]).text,
                  longer_than(run->mpi_load_balance).text, MOSTLY_IN(profile, finding->function));
    finding->detail =
        tf_format("MPI load balance is %.0f %%%s; even work would save about %s.",
                  100 * run->mpi_load_balance,
                  profile->hosts.texts.count > 1
                      ? tf_phrase(" (%.0f %% between hosts)", 100 * run->mpi_between_nodes).text
                      : "",
                  tf_time(loss).text);
}

static void find_communication(struct tf_findings *found, const struct tf_profile *profile,
                               const struct tf_efficiency *run, double elapsed,
                               double run_queue_wait)
{
    double loss = elapsed * (1 - run->mpi_communication);
    if (loss < 4 * TF_NOTICEABLE_NS ||
        (elapsed >= TF_LASTING_NS ? run->mpi_communication >= POOR_COMMUNICATION_LASTING
                                  : run->mpi_communication + run_queue_wait >= POOR_COMMUNICATION))
        return;
    double *times = tf_new_times(profile);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            tf_add_times(times, profile, thread, TF_ACTIVITY_MPI, 1);
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_TRANSFER);
    finding->function = tf_take_heaviest(times, profile, 0);
    finding->cost = loss;
    finding->headline =
        tf_format("Communication: even the busiest rank spends %.0f %% of the run in MPI%s%s.",
                  100 * (1 - run->mpi_communication), MOSTLY_IN(profile, finding->function));
    finding->detail =
        tf_copy_text("That is transfer time, or ranks that wait for each other in turn.");
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    struct tf_efficiency run = tf_run_efficiency(profile);
    double elapsed = tf_longest_rank_time(profile), run_queue_wait = 0;
    TF_EACH (rank, profile->ranks)
        run_queue_wait += tf_run_queue_share(rank);
    find_uneven_ranks(found, profile, &run, elapsed);
    /* Each rank's wait for a CPU can hold up all the others. */
    find_communication(found, profile, &run, elapsed, run_queue_wait);
}

const struct tf_detector tf_imbalance_detector = {.finish = finish};
