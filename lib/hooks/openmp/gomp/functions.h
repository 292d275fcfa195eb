/* The functions of libgomp that tracefit stands in for. */
#ifndef TF_HOOKS_OPENMP_GOMP_FUNCTIONS_H
#define TF_HOOKS_OPENMP_GOMP_FUNCTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* X(name, symbol version, number of arguments, handler in record.h, construct). Those that start a
 * team come first, and then the others whose first argument is the construct's body.
 *
 * The locks of version OMP_1.0, from before GCC 4.4, have another layout and are left alone.
 * GOMP_taskgroup_start records nothing: it is here so that each construct's first call comes from a
 * known place, even if its last is a tail call. */
#define TF_GOMP_FUNCTIONS(X)                                                                       \
    X(GOMP_parallel, "GOMP_4.0", 4, parallel, PARALLEL)                                            \
    X(GOMP_parallel_reductions, "GOMP_5.0", 4, parallel, PARALLEL)                                 \
    X(GOMP_parallel_sections, "GOMP_4.0", 5, parallel, SECTIONS)                                   \
    X(GOMP_parallel_loop_static, "GOMP_4.0", 8, parallel, LOOP)                                    \
    X(GOMP_parallel_loop_dynamic, "GOMP_4.0", 8, parallel, LOOP)                                   \
    X(GOMP_parallel_loop_guided, "GOMP_4.0", 8, parallel, LOOP)                                    \
    X(GOMP_parallel_loop_runtime, "GOMP_4.0", 7, parallel, LOOP)                                   \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5", 8, parallel, LOOP)                      \
    X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5", 8, parallel, LOOP)                       \
    X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0", 7, parallel, LOOP)                      \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0", 7, parallel, LOOP)                \
    X(GOMP_parallel_start, "GOMP_1.0", 3, parallel_start, PARALLEL)                                \
    X(GOMP_parallel_sections_start, "GOMP_1.0", 4, parallel_start, SECTIONS)                       \
    X(GOMP_parallel_loop_static_start, "GOMP_1.0", 7, parallel_start, LOOP)                        \
    X(GOMP_parallel_loop_dynamic_start, "GOMP_1.0", 7, parallel_start, LOOP)                       \
    X(GOMP_parallel_loop_guided_start, "GOMP_1.0", 7, parallel_start, LOOP)                        \
    X(GOMP_parallel_loop_runtime_start, "GOMP_1.0", 6, parallel_start, LOOP)                       \
    X(GOMP_teams_reg, "GOMP_5.0", 5, around, TEAMS)                                                \
    X(GOMP_task, "GOMP_2.0", 10, task, TASK)                                                       \
    X(GOMP_taskloop, "GOMP_4.5", 11, taskloop, TASKLOOP)                                           \
    X(GOMP_taskloop_ull, "GOMP_4.5", 11, taskloop, TASKLOOP)                                       \
    X(GOMP_parallel_end, "GOMP_1.0", 0, parallel_end, PARALLEL)                                    \
    X(GOMP_loop_static_start, "GOMP_1.0", 6, begin, LOOP)                                          \
    X(GOMP_loop_dynamic_start, "GOMP_1.0", 6, begin, LOOP)                                         \
    X(GOMP_loop_guided_start, "GOMP_1.0", 6, begin, LOOP)                                          \
    X(GOMP_loop_runtime_start, "GOMP_1.0", 5, begin, LOOP)                                         \
    X(GOMP_loop_nonmonotonic_dynamic_start, "GOMP_4.5", 6, begin, LOOP)                            \
    X(GOMP_loop_nonmonotonic_guided_start, "GOMP_4.5", 6, begin, LOOP)                             \
    X(GOMP_loop_nonmonotonic_runtime_start, "GOMP_5.0", 5, begin, LOOP)                            \
    X(GOMP_loop_maybe_nonmonotonic_runtime_start, "GOMP_5.0", 5, begin, LOOP)                      \
    X(GOMP_loop_ordered_static_start, "GOMP_1.0", 6, begin, LOOP)                                  \
    X(GOMP_loop_ordered_dynamic_start, "GOMP_1.0", 6, begin, LOOP)                                 \
    X(GOMP_loop_ordered_guided_start, "GOMP_1.0", 6, begin, LOOP)                                  \
    X(GOMP_loop_ordered_runtime_start, "GOMP_1.0", 5, begin, LOOP)                                 \
    X(GOMP_loop_doacross_static_start, "GOMP_4.5", 5, begin, LOOP)                                 \
    X(GOMP_loop_doacross_dynamic_start, "GOMP_4.5", 5, begin, LOOP)                                \
    X(GOMP_loop_doacross_guided_start, "GOMP_4.5", 5, begin, LOOP)                                 \
    X(GOMP_loop_doacross_runtime_start, "GOMP_4.5", 4, begin, LOOP)                                \
    X(GOMP_loop_start, "GOMP_5.0", 9, begin, LOOP)                                                 \
    X(GOMP_loop_ordered_start, "GOMP_5.0", 9, begin, LOOP)                                         \
    X(GOMP_loop_doacross_start, "GOMP_5.0", 8, begin, LOOP)                                        \
    X(GOMP_loop_ull_static_start, "GOMP_2.0", 7, begin, LOOP)                                      \
    X(GOMP_loop_ull_dynamic_start, "GOMP_2.0", 7, begin, LOOP)                                     \
    X(GOMP_loop_ull_guided_start, "GOMP_2.0", 7, begin, LOOP)                                      \
    X(GOMP_loop_ull_runtime_start, "GOMP_2.0", 6, begin, LOOP)                                     \
    X(GOMP_loop_ull_nonmonotonic_dynamic_start, "GOMP_4.5", 7, begin, LOOP)                        \
    X(GOMP_loop_ull_nonmonotonic_guided_start, "GOMP_4.5", 7, begin, LOOP)                         \
    X(GOMP_loop_ull_nonmonotonic_runtime_start, "GOMP_5.0", 6, begin, LOOP)                        \
    X(GOMP_loop_ull_maybe_nonmonotonic_runtime_start, "GOMP_5.0", 6, begin, LOOP)                  \
    X(GOMP_loop_ull_ordered_static_start, "GOMP_2.0", 7, begin, LOOP)                              \
    X(GOMP_loop_ull_ordered_dynamic_start, "GOMP_2.0", 7, begin, LOOP)                             \
    X(GOMP_loop_ull_ordered_guided_start, "GOMP_2.0", 7, begin, LOOP)                              \
    X(GOMP_loop_ull_ordered_runtime_start, "GOMP_2.0", 6, begin, LOOP)                             \
    X(GOMP_loop_ull_doacross_static_start, "GOMP_4.5", 5, begin, LOOP)                             \
    X(GOMP_loop_ull_doacross_dynamic_start, "GOMP_4.5", 5, begin, LOOP)                            \
    X(GOMP_loop_ull_doacross_guided_start, "GOMP_4.5", 5, begin, LOOP)                             \
    X(GOMP_loop_ull_doacross_runtime_start, "GOMP_4.5", 4, begin, LOOP)                            \
    X(GOMP_loop_ull_start, "GOMP_5.0", 10, begin, LOOP)                                            \
    X(GOMP_loop_ull_ordered_start, "GOMP_5.0", 10, begin, LOOP)                                    \
    X(GOMP_loop_ull_doacross_start, "GOMP_5.0", 8, begin, LOOP)                                    \
    X(GOMP_sections_start, "GOMP_1.0", 1, begin, SECTIONS)                                         \
    X(GOMP_sections2_start, "GOMP_5.0", 3, begin, SECTIONS)                                        \
    X(GOMP_loop_end, "GOMP_1.0", 0, end_and_wait, LOOP)                                            \
    X(GOMP_loop_end_cancel, "GOMP_4.0", 0, end_and_wait, LOOP)                                     \
    X(GOMP_loop_end_nowait, "GOMP_1.0", 0, end, LOOP)                                              \
    X(GOMP_sections_end, "GOMP_1.0", 0, end_and_wait, SECTIONS)                                    \
    X(GOMP_sections_end_cancel, "GOMP_4.0", 0, end_and_wait, SECTIONS)                             \
    X(GOMP_sections_end_nowait, "GOMP_1.0", 0, end, SECTIONS)                                      \
    X(GOMP_single_start, "GOMP_1.0", 0, single, SINGLE)                                            \
    X(GOMP_single_copy_start, "GOMP_1.0", 0, single_copy, SINGLE)                                  \
    X(GOMP_single_copy_end, "GOMP_1.0", 1, end_and_wait, SINGLE)                                   \
    X(GOMP_barrier, "GOMP_1.0", 0, around, BARRIER)                                                \
    X(GOMP_barrier_cancel, "GOMP_4.0", 0, around, BARRIER)                                         \
    X(GOMP_workshare_task_reduction_unregister, "GOMP_5.0", 1, around, IMPLICIT_BARRIER)           \
    X(GOMP_taskwait, "GOMP_2.0", 0, around, TASKWAIT)                                              \
    X(GOMP_taskwait_depend, "GOMP_5.0", 1, around, TASKWAIT)                                       \
    X(GOMP_taskgroup_start, "GOMP_4.0", 0, pass, TASKGROUP_WAIT)                                   \
    X(GOMP_taskgroup_end, "GOMP_4.0", 0, around, TASKGROUP_WAIT)                                   \
    X(GOMP_critical_start, "GOMP_1.0", 0, acquire, CRITICAL)                                       \
    X(GOMP_critical_end, "GOMP_1.0", 0, release, CRITICAL)                                         \
    X(GOMP_critical_name_start, "GOMP_1.0", 1, acquire, CRITICAL)                                  \
    X(GOMP_critical_name_end, "GOMP_1.0", 1, release, CRITICAL)                                    \
    X(GOMP_ordered_start, "GOMP_1.0", 0, acquire, ORDERED)                                         \
    X(GOMP_ordered_end, "GOMP_1.0", 0, release, ORDERED)                                           \
    X(GOMP_atomic_start, "GOMP_1.0", 0, around, ATOMIC_WAIT)                                       \
    X(omp_set_lock, "OMP_3.0", 1, lock, LOCK_WAIT)                                                 \
    X(omp_set_lock_, "OMP_3.0", 1, lock, LOCK_WAIT)                                                \
    X(omp_set_nest_lock, "OMP_3.0", 1, lock, LOCK_WAIT)                                            \
    X(omp_set_nest_lock_, "OMP_3.0", 1, lock, LOCK_WAIT)

#define TF_ENUMERATOR(name, ...) TF_##name,
enum tf_gomp_id { TF_GOMP_FUNCTIONS(TF_ENUMERATOR) TF_GOMP_N };
#undef TF_ENUMERATOR

static inline bool tf_gomp_starts_team(enum tf_gomp_id id)
{
    return id < TF_GOMP_teams_reg;
}

static inline bool tf_gomp_takes_body(enum tf_gomp_id id)
{
    return id < TF_GOMP_parallel_end;
}

/* Each argument and result is an integer or a pointer, and so is passed as one word. Of a narrower
 * one, the upper bits mean nothing. */
#define TF_GOMP_MAX_ARGUMENTS 11U

#endif
