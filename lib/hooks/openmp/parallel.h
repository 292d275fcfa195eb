/* OMPT's callbacks for parallel regions and their implicit tasks, on the master and its workers. */
#ifndef TF_HOOKS_OPENMP_PARALLEL_H
#define TF_HOOKS_OPENMP_PARALLEL_H

#include <omp-tools.h>
#include <stdbool.h>

void tf_omp_on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned threads, int flags, const void *address);
void tf_omp_on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags,
                            const void *address);
void tf_omp_on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned size, unsigned number, int flags);
void tf_omp_on_thread_end(ompt_data_t *data);

/* `is_last`: it is the barrier at the end of a parallel region, which a worker leaves at the join.
 */
void tf_omp_end_implicit_barrier(bool is_last);

#endif
