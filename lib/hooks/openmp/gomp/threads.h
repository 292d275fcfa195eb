/* The comings and goings of libgomp's threads.
 *
 * libgomp starts new workers for each nested team, and ends those that a smaller team does not
 * need. Nothing waits for them to exit. The efficiencies count each worker's location as a CPU, so
 * a new worker waits for the location of one that is on its way out.
 *
 * It also lets all workers of a team start at once. They get their locations in the order of their
 * numbers, so that each takes over that of the thread which had its number before. */
#ifndef TF_HOOKS_OPENMP_GOMP_THREADS_H
#define TF_HOOKS_OPENMP_GOMP_THREADS_H

#include "hooks/openmp/parallel.h"

/* Before tf_thread_exit_init: an exiting worker leaves its team before it gives up its location. */
void tf_gomp_threads_init(void);

/* False if its constructs cannot be recorded. */
bool tf_gomp_adopt(struct tf_omp_thread *self);

/* Like tf_omp_current. */
static inline struct tf_omp_thread *tf_gomp_current(void)
{
    struct tf_omp_thread *self = tf_omp_current();
    return TF_LIKELY(self && self->uses_gomp) || (self && tf_gomp_adopt(self)) ? self : NULL;
}

/* Before a worker's implicit task. Gives it a location if it is new. */
void tf_gomp_admit(struct tf_fork *fork, unsigned size, unsigned number);

bool tf_gomp_is_worker(void);

/* For an exiting worker, before any of the program's destructors: their calls would lie in its last
 * barrier, which would then last until the exit. */
void tf_gomp_leave_team(void *unused);

#endif
