/* Where the time between MPI_Init and MPI_Finalize went. The totals are the profile's, so they hold
 * under any reduction. How they are divided is an estimate. */
#ifndef TF_WAITS_LOST_TIME_H
#define TF_WAITS_LOST_TIME_H

#include "analysis/waits/mpi_time.h"

/* X(identifier, name for scripts, words). The waits are in the order of enum tf_wait_kind. */
#define TF_SPENDINGS(X)                                                                            \
    X(USEFUL, "useful", "useful work")                                                             \
    X(LATE_SENDER, "late_sender", "late senders")                                                  \
    X(LATE_RECEIVER, "late_receiver", "late receivers")                                            \
    X(COLLECTIVE, "collective", "waiting in collectives")                                          \
    X(BARRIER, "openmp_barrier", "OpenMP barriers")                                                \
    X(LOCK, "lock", "locks")                                                                       \
    X(IDLE, "idle_threads", "idle threads")                                                        \
    X(TRANSFER, "transfer", "transfer")                                                            \
    X(RUNTIME, "runtime", "other MPI and OpenMP calls")                                            \
    X(IO, "io", "files")                                                                           \
    X(MACHINE, "machine", "waiting for a CPU")

#define TF_ENUMERATOR(id, ...) TF_SPENT_##id,
enum tf_spending { TF_SPENDINGS(TF_ENUMERATOR) TF_SPENT_N };
#undef TF_ENUMERATOR

/* In ns, as means over the CPUs: they add up to the rated time. All 0 for a missing rank. */
struct tf_spent {
    double on[TF_SPENT_N];
};

struct tf_lost_time {
    double elapsed; /* the rated time */
    struct tf_spent job, *ranks;
};

/* Free `ranks`. */
struct tf_lost_time tf_account_for_time(const struct tf_profile *profile,
                                        const struct tf_mpi_times *mpi);

double tf_mpi_waiting(const struct tf_spent *spent);

const char *tf_spending_name(enum tf_spending spending);
const char *tf_spending_words(enum tf_spending spending);

#endif
