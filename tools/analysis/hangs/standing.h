/* Decides which ranks have stood still for long enough to call them stuck. */
#ifndef TF_HANGS_STANDING_H
#define TF_HANGS_STANDING_H

#include "analysis/hangs/standstill.h"

/* For a profile that has `waiting`. If the user has `asked` why the job is stuck, a standstill need
 * not be a large part of the run. */
struct tf_standstill tf_find_standstill(const struct tf_profile *profile, bool asked);

enum tf_blocker {
    TF_BY_NOTHING, /* that its stack shows */
    TF_BY_LOCK,
    TF_BY_THREADS, /* a join, a condition variable or a barrier */
    TF_BY_SLEEP,
    TF_BY_FILE, /* or a pipe or a socket */
    TF_BY_CHILD,
};

/* What the function of the system that the thread is in waits for. */
enum tf_blocker tf_blocker_of(const struct tf_profile_thread *thread);

#endif
