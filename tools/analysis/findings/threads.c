/* What OpenMP's threads lose: to one that has more work, and to serial stretches. */
#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/findings/blame.h"
#include "analysis/findings/detector.h"

#define POOR_BALANCE 0.9
/* Between the most and the least busy, in a short run: two cores can differ by a third. */
#define CLEAR_FACTOR 1.45
#define POOR_SERIALISATION 0.8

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

/* The useful time of a thread inside OpenMP constructs; in `serial`, by function, that outside. */
static double parallel_work(const struct tf_profile *profile,
                            const struct tf_profile_thread *thread, double *serial)
{
    bool *inside = tf_allocate(thread->paths.count, sizeof *inside);
    uint32_t *owners = tf_owners_of(profile, thread);
    double work = 0;
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        inside[i] = function->class_ == TF_CLASS_OPENMP ||
                    (path->parent != TF_NONE && inside[path->parent]);
        if (function->activity != TF_ACTIVITY_USEFUL)
            continue;
        if (inside[i])
            work += (double)path->exclusive;
        else if (thread->index == 0 && serial)
            serial[owners[i]] += (double)path->exclusive;
    }
    free(owners);
    free(inside);
    /* A worker is in constructs whenever it is useful. */
    work -= thread->is_worker ? thread->before[TF_ACTIVITY_USEFUL] : thread->parallel_before;
    return fmin(work, thread->rated[TF_ACTIVITY_USEFUL]);
}

static void find_uneven_threads(struct tf_findings *found, const struct tf_profile *profile,
                                double elapsed)
{
    const struct tf_profile_rank *worst = NULL;
    double worst_loss = 0, worst_balance = 1;
    uint32_t worst_thread = 0;
    TF_EACH (rank, profile->ranks) {
        double most = 0, least = INFINITY, sum = 0, threads = 0;
        uint32_t busiest = 0;
        TF_EACH (thread, rank->threads) {
            double work =
                thread->index == 0 || thread->is_worker ? parallel_work(profile, thread, NULL) : 0;
            if (work <= 0)
                continue;
            threads++;
            sum += work;
            least = fmin(least, work);
            if (work > most)
                most = work, busiest = thread->index;
        }
        double loss = threads > 1 ? most - sum / threads : 0;
        if (loss > fmax(worst_loss, 0.05 * elapsed) &&
            is_uneven(most, least, sum / threads / most, tf_run_queue_share(rank), elapsed)) {
            worst = rank;
            worst_loss = loss;
            worst_balance = sum / threads / most;
            worst_thread = busiest;
        }
    }
    if (!worst)
        return;
    double *waits = tf_new_times(profile), *excess = tf_new_times(profile);
    TF_EACH (thread, worst->threads) {
        tf_add_times(waits, profile, thread, TF_ACTIVITY_OPENMP_WAIT, 1);
        if (thread->index == 0 || thread->is_worker)
            tf_add_times(excess, profile, thread, TF_ACTIVITY_USEFUL,
                         (thread->index == worst_thread) - 1.0 / (1 + worst->workers));
    }
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_IMBALANCE);
    *TF_APPEND(finding->ranks) = (uint32_t)(worst - profile->ranks.at);
    finding->cost = worst_loss;
    finding->thread = worst_thread;
    finding->function = tf_take_heaviest(excess, profile, worst_loss / 5);
    finding->waits_in = tf_take_heaviest(waits, profile, 0);
    finding->headline =
        tf_format("Thread imbalance: thread %u of %s works %s the mean%s%s.", worst_thread,
                  tf_rank_phrase(profile, finding->ranks.at[0]).text,
                  longer_than(worst_balance).text, MOSTLY_IN(profile, finding->function));
    finding->detail = tf_format("The others wait%s%s; even work would save about %s.",
                                MOSTLY_IN(profile, finding->waits_in), tf_time(worst_loss).text);
}

static void find_serial_part(struct tf_findings *found, const struct tf_profile *profile,
                             const struct tf_efficiency *run, double elapsed)
{
    double *times = tf_new_times(profile), serial = 0, ranks = 0;
    TF_EACH (rank, profile->ranks) {
        if (rank->workers == 0 || !rank->threads.at)
            continue;
        /* Workers also idle while their main thread is in MPI; that is another finding's matter. */
        struct tf_rank_time spent = tf_time_of_rank(rank);
        serial += spent.main[TF_ACTIVITY_USEFUL] -
                  fmax(0, parallel_work(profile, rank->threads.at, times));
        tf_add_times_before_init(times, rank, -1);
        ranks++;
    }
    uint32_t function = tf_take_heaviest(times, profile, serial / 5);
    serial /= fmax(ranks, 1);
    if (run->openmp_serialisation >= POOR_SERIALISATION ||
        serial < fmax(4 * TF_NOTICEABLE_NS, 0.2 * elapsed))
        return;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_SERIALISATION);
    finding->function = function;
    finding->cost = fmin(serial, elapsed * run->mpi_parallel * (1 - run->openmp_serialisation));
    finding->headline =
        tf_format("Serial part: for %.0f %% of the run only the main thread works%s%s.",
                  100 * serial / elapsed, MOSTLY_IN(profile, function));
    finding->detail =
        tf_format("OpenMP serialisation efficiency is %.0f %%.", 100 * run->openmp_serialisation);
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    struct tf_efficiency run = tf_run_efficiency(profile);
    double elapsed = tf_longest_rank_time(profile);
    find_uneven_threads(found, profile, elapsed);
    find_serial_part(found, profile, &run, elapsed);
}

const struct tf_detector tf_threads_detector = {.finish = finish};
