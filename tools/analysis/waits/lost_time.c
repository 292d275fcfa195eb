#include "analysis/waits/lost_time.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/locks.h"
#include "analysis/machine.h"

static void move(struct tf_spent *spent, enum tf_spending from, enum tf_spending to, double ns)
{
    ns = fmax(0, fmin(ns, spent->on[from]));
    spent->on[from] -= ns;
    spent->on[to] += ns;
}

/* Before, `spent` has the rank's time in MPI by kind. Idle workers share what their main thread
 * does in MPI, and a rank that ends early waits for the last. */
static double account_for_rank(struct tf_spent *spent, const struct tf_profile *profile,
                               const struct tf_profile_rank *rank, double elapsed)
{
    struct tf_rank_time time = tf_time_of_rank(rank);
    struct tf_cpu_time cpu = tf_cpu_time_of(&time);
    double in_mpi = fmax(0, cpu.elapsed - tf_outside_mpi(&cpu)), sum = 0;
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        sum += spent->on[i];
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        spent->on[i] = sum > 0 ? spent->on[i] * in_mpi / sum : in_mpi * (i == TF_SPENT_RUNTIME);
    spent->on[TF_SPENT_COLLECTIVE] += elapsed - cpu.elapsed;
    spent->on[TF_SPENT_USEFUL] = cpu.useful / cpu.cpus;
    spent->on[TF_SPENT_IDLE] = cpu.idle / cpu.cpus;
    spent->on[TF_SPENT_BARRIER] = cpu.imbalance / cpu.cpus;
    spent->on[TF_SPENT_RUNTIME] += cpu.scheduling / cpu.cpus;
    /* Only the main thread's wait for a CPU is known. The workers are taken to fare alike. */
    struct tf_taken_time taken = tf_taken_from(rank);
    move(spent, TF_SPENT_USEFUL, TF_SPENT_MACHINE,
         spent->on[TF_SPENT_USEFUL] * taken.useful / fmax(1, time.main[TF_ACTIVITY_USEFUL]));
    move(spent, TF_SPENT_TRANSFER, TF_SPENT_MACHINE,
         spent->on[TF_SPENT_TRANSFER] * taken.waiting /
             fmax(1, cpu.elapsed - time.main[TF_ACTIVITY_USEFUL]));
    TF_EACH (thread, rank->threads) {
        if (thread->index != 0 && !thread->is_worker)
            continue;
        struct tf_lock_time locks = tf_lock_time_of(profile, thread);
        move(spent, TF_SPENT_BARRIER, TF_SPENT_LOCK, locks.openmp / cpu.cpus);
        move(spent, TF_SPENT_USEFUL, TF_SPENT_LOCK, locks.useful / cpu.cpus);
        move(spent, TF_SPENT_USEFUL, TF_SPENT_IO,
             tf_file_time_of(profile, rank, thread).useful / cpu.cpus);
    }
    return cpu.cpus;
}

struct tf_lost_time tf_account_for_time(const struct tf_profile *profile,
                                        const struct tf_mpi_times *mpi)
{
    struct tf_lost_time lost = {.elapsed = tf_longest_rank_time(profile),
                                .ranks = tf_allocate(profile->ranks.count, sizeof *lost.ranks)};
    TF_EACH (use, mpi->uses) {
        struct tf_mpi_split split = tf_split_mpi_time(mpi, profile, use);
        double *on = lost.ranks[use->rank].on;
        for (unsigned kind = 0; kind < TF_WAIT_KIND_N; kind++)
            on[TF_SPENT_LATE_SENDER + kind] += split.waiting[kind];
        on[TF_SPENT_TRANSFER] += split.transfer;
        on[TF_SPENT_IO] += split.files;
        on[TF_SPENT_RUNTIME] += split.other;
    }
    double all_cpus = 0;
    TF_EACH (rank, profile->ranks) {
        struct tf_spent *spent = &lost.ranks[rank - profile->ranks.at];
        if (rank->missing)
            continue;
        double cpus = account_for_rank(spent, profile, rank, lost.elapsed);
        for (unsigned i = 0; i < TF_SPENT_N; i++)
            lost.job.on[i] += cpus * spent->on[i];
        all_cpus += cpus;
    }
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        lost.job.on[i] /= fmax(1, all_cpus);
    return lost;
}

double tf_mpi_waiting(const struct tf_spent *spent)
{
    return spent->on[TF_SPENT_LATE_SENDER] + spent->on[TF_SPENT_LATE_RECEIVER] +
           spent->on[TF_SPENT_COLLECTIVE];
}

const char *tf_spending_name(enum tf_spending spending)
{
#define NAME(id, name, words) name,
    static const char *const names[] = {TF_SPENDINGS(NAME)};
    return names[spending];
}

const char *tf_spending_words(enum tf_spending spending)
{
#define WORDS(id, name, words) words,
    static const char *const all[] = {TF_SPENDINGS(WORDS)};
    return all[spending];
}
