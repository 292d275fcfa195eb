/* Time in which MPI moves data, and nobody is late: many small messages, large ones, or
 * polling. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/excess.h"
#include "analysis/findings/losses.h"
#include "analysis/findings/noise.h"
#include "analysis/machine.h"
#include "analysis/windows.h"
#include "read/archive/matcher.h"

/* Below this size the cost of a message is mostly its latency. */
#define SMALL_BYTES 8192.0
#define LARGE_BYTES 131072.0
/* For each ns of work: so much traffic takes time on any machine, busy or not. */
#define MANY_OPERATIONS 1e-5
#define FLOOD 2.5   /* ns of transfer */
#define STARVED 0.1 /* ns without a CPU */
#define MANY_BYTES 0.2

/* By caller, each summed over the ranks. */
struct transfer_search {
    const struct tf_profile *profile;
    const struct tf_waiting *waiting;
    double *gain_share; /* by MPI function: the part of its transfer that the job would gain */
    struct tf_excess gain, time, operations, bytes;
    double total;
};

/* A poll that is on the critical path waits for nobody. */
static double cost_of(const struct transfer_search *search, const struct tf_mpi_use *use)
{
    return search->waiting->covered > 0 &&
                   tf_is_poll(search->profile->functions.at[use->function].name)
               ? use->time
               : tf_split_mpi_time(&search->waiting->mpi, search->profile, use).transfer;
}

/* The job gains what is on the critical path. Without one, that is the busiest rank. */
static void find_gains(struct transfer_search *search)
{
    const struct tf_profile *profile = search->profile;
    const struct tf_waiting *waiting = search->waiting;
    double *all = tf_new_times(profile), *gain = search->gain_share, least = INFINITY;
    uint32_t busiest = 0;
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++) {
        double waits = tf_mpi_waiting(&waiting->lost.ranks[rank]);
        if (!profile->ranks.at[rank].missing && waits < least)
            least = waits, busiest = rank;
    }
    TF_EACH (use, waiting->mpi.uses) {
        double transfer = cost_of(search, use);
        all[use->function] += transfer;
        if (waiting->covered <= 0 && use->rank == busiest)
            gain[use->function] = transfer;
    }
    double *drawn = tf_new_times(profile);
    for (size_t i = 1; i < waiting->tree.paths.count; i++) {
        gain[waiting->tree.paths.at[i].function] += waiting->times[i].critical;
        drawn[waiting->tree.paths.at[i].function] +=
            waiting->times[i].mean * (double)tf_ranks_present(profile);
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        /* A run of polls is drawn with the work between them. */
        if (drawn[i] > all[i] && tf_is_poll(profile->functions.at[i].name))
            gain[i] *= all[i] / drawn[i];
        search->total += fmin(gain[i], all[i]);
        gain[i] = all[i] > 0 ? fmin(1, gain[i] / all[i]) : 0;
    }
    free(all);
    free(drawn);
}

/* Each call path gets its share of what its rank did in that MPI function. */
static void add_thread(struct transfer_search *search, uint32_t rank,
                       const struct tf_profile_thread *thread)
{
    const struct tf_mpi_times *mpi = &search->waiting->mpi;
    size_t count = thread->paths.count;
    double *values = tf_allocate(4 * count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_mpi_use *use = tf_mpi_use_at(mpi, rank, path->function);
        if (!use || use->time <= 0 || use->calls <= 0)
            continue;
        double time = cost_of(search, use) * (double)path->exclusive / use->time;
        values[i] = time * search->gain_share[path->function];
        values[count + i] = time;
        values[2 * count + i] = tf_operations_of(use) * (double)path->calls / use->calls;
        values[3 * count + i] =
            use->operations > 0 ? values[2 * count + i] * use->bytes / use->operations : 0;
    }
    struct tf_excess *sums[] = {&search->gain, &search->time, &search->operations, &search->bytes};
    for (size_t i = 0; i < 4; i++)
        tf_excess_add(sums[i], thread, values + i * count, NULL);
    free(values);
}

static double sum_of(const struct tf_excess *excess, struct tf_blamed suspect, double all)
{
    return suspect.function == TF_NONE ? all : tf_excess_of(excess, suspect);
}

static uint32_t costliest_call(const struct transfer_search *search, uint32_t caller)
{
    const struct tf_profile *profile = search->profile;
    double *times = tf_new_times(profile);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            TF_EACH (path, thread->paths)
                if (search->gain_share[path->function] > 0 &&
                    (caller == TF_NONE ||
                     tf_is_beneath(thread, (uint32_t)(path - thread->paths.at), caller)))
                    times[path->function] +=
                        search->gain_share[path->function] * (double)path->exclusive;
    return tf_take_heaviest(times, profile, 0);
}

static void describe(struct tf_finding *finding, const struct transfer_search *search, double time,
                     double operations, double bytes)
{
    const struct tf_profile *profile = search->profile;
    double ranks = (double)tf_ranks_present(profile), size = bytes / fmax(1, operations);
    const char *caller = tf_function_label(profile, finding->function);
    const char *call = tf_function_label(profile, finding->waits_in);
    bool is_small = size < SMALL_BYTES;
    if (finding->waits_in != TF_NONE && tf_is_poll(profile->functions.at[finding->waits_in].name)) {
        finding->headline = tf_format("Polling: %s spends its time in %s.", caller, call);
        finding->detail = tf_format(
            "A rank calls that %s times in all, also while no partner is late.",
            tf_count(profile->functions.at[finding->waits_in].calls / tf_ranks_present(profile))
                .text);
        finding->advice = tf_copy_text("Do more work between two polls, or wait with MPI_Wait.");
        return;
    }
    if (operations <= 0) {
        finding->headline = tf_format("Communication: %s spends its time in %s.", caller, call);
        finding->detail =
            tf_format("Even its shortest calls add up to %s a rank.", tf_time(time / ranks).text);
        finding->advice = tf_copy_text("Call it less often, or overlap it with work.");
        return;
    }
    finding->headline = tf_format("%s: %s sends and receives %s at a time, mostly in %s.",
                                  is_small             ? "Many small messages"
                                  : size < LARGE_BYTES ? "Transfers"
                                                       : "Large transfers",
                                  caller, tf_size(size).text, call);
    finding->detail = tf_format(
        "A rank does so ~%s times, for %s each%s, without waiting for a late partner.",
        tf_count((uint64_t)round(operations / ranks)).text, tf_time(time / operations).text,
        is_small ? "" : tf_phrase(" (%s/s)", tf_size(bytes / time * 1e9).text).text);
    finding->advice =
        tf_copy_text(is_small ? "Pack them into fewer and larger messages or collectives."
                              : "Send less, or overlap it with work through non-blocking calls.");
}

/* A partner that has no CPU makes any transfer slow. Dense traffic is beyond that doubt if it far
 * outweighs the work, or if only the traffic lacks CPUs. */
static bool is_flood(const struct transfer_search *search, double operations, double bytes)
{
    const double *job = search->waiting->lost.job.on;
    double work = (double)tf_ranks_present(search->profile) * job[TF_SPENT_USEFUL], starved = 0;
    TF_EACH (rank, search->profile->ranks)
        starved += tf_taken_from(rank).useful;
    return (operations >= MANY_OPERATIONS * work || bytes >= MANY_BYTES * work) &&
           (job[TF_SPENT_TRANSFER] >= FLOOD * job[TF_SPENT_USEFUL] || starved < STARVED * work);
}

static void add(struct tf_findings *found, const struct transfer_search *search,
                struct tf_blamed suspect)
{
    const struct tf_profile *profile = search->profile;
    const struct tf_lost_time *lost = &search->waiting->lost;
    double all_time = 0, all_operations = 0, all_bytes = 0;
    TF_EACH (use, search->waiting->mpi.uses) {
        all_time += cost_of(search, use);
        all_operations += tf_operations_of(use);
        all_bytes += use->operations > 0 ? tf_operations_of(use) * use->bytes / use->operations : 0;
    }
    double time = sum_of(&search->time, suspect, all_time);
    double operations = sum_of(&search->operations, suspect, all_operations);
    double bytes = sum_of(&search->bytes, suspect, all_bytes);
    double total = search->total;
    if (!is_flood(search, operations, bytes))
        total -= tf_machine_delay(profile, false);
    double gain = suspect.time * total / search->total;
    if (total < tf_least_gain(lost))
        return;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_TRANSFER);
    finding->function = suspect.function;
    finding->waits_in = costliest_call(search, suspect.function);
    finding->cost = gain;
    describe(finding, search, time, operations, bytes);
    finding->evidence =
        tf_format("the total time in MPI, less the waits in %s.",
                  search->waiting->is_whole ? "the whole run" : "the calls that were kept");
}

void tf_find_transfers(struct tf_findings *found, const struct tf_profile *profile)
{
    struct transfer_search search = {profile,
                                     &found->waiting,
                                     tf_new_times(profile),
                                     tf_excess_new(profile),
                                     tf_excess_new(profile),
                                     tf_excess_new(profile),
                                     tf_excess_new(profile),
                                     0};
    find_gains(&search);
    if (search.total >= tf_least_gain(&found->waiting.lost)) {
        TF_EACH (rank, profile->ranks)
            TF_EACH (thread, rank->threads)
                if (thread->counts)
                    add_thread(&search, (uint32_t)(rank - profile->ranks.at), thread);
        struct tf_blamed suspects[TF_MOST_SUSPECTS];
        unsigned count = tf_find_suspects(&search.gain, search.total, suspects);
        for (unsigned i = 0; i < count; i++)
            add(found, &search, suspects[i]);
    }
    free(search.gain_share);
    tf_excess_free(&search.gain);
    tf_excess_free(&search.time);
    tf_excess_free(&search.operations);
    tf_excess_free(&search.bytes);
}
