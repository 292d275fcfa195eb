/* Parallel regions on each thread's stack of constructs, whichever runtime runs them. Nothing here
 * is for use inside a hook. */
#ifndef TF_HOOKS_OPENMP_PARALLEL_H
#define TF_HOOKS_OPENMP_PARALLEL_H

#include "hooks/openmp/constructs.h"
#include "hooks/openmp/teams.h"

/* Enters a parallel region of at most `threads`. Null if it is not recorded; tf_omp_join follows
 * all the same. */
struct tf_fork *tf_omp_fork(struct tf_omp_thread *self, unsigned threads, const void *address);

/* On each thread of the team. `fork` may be null. */
void tf_omp_begin_implicit_task(struct tf_omp_thread *self, struct tf_fork *fork, unsigned size,
                                unsigned number);

/* The depth of the current implicit task if this thread is its team's master, or 0. */
static inline uint32_t tf_omp_masters_task(const struct tf_omp_thread *self)
{
    uint32_t depth = tf_omp_find(self, TF_OMP_IMPLICIT_TASK);
    return depth > 1 && self->open[depth - 2].kind == TF_OMP_PARALLEL ? depth : 0;
}

/* Ends that task, and with it those of the workers. False if there is none. */
bool tf_omp_end_masters_task(struct tf_omp_thread *self);

void tf_omp_join(struct tf_omp_thread *self);

/* If this is a worker and its master has joined, leaves all its constructs as of that time. */
bool tf_omp_catch_up(struct tf_omp_thread *self);

/* Catches up, and frees the calling thread's stack of constructs. */
void tf_omp_end_thread(void);

#endif
