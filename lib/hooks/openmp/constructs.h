/* The regions that stand for OpenMP constructs: one for each kind and place in the program. */
#ifndef TF_HOOKS_OPENMP_CONSTRUCTS_H
#define TF_HOOKS_OPENMP_CONSTRUCTS_H

#include "image/format.h"

/* X(identifier, name, role, activity). */
#define TF_CONSTRUCTS(X)                                                                           \
    X(PARALLEL, "omp parallel", PARALLEL, OPENMP_RUNTIME)                                          \
    X(TEAMS, "omp teams", PARALLEL, USEFUL)                                                        \
    X(IMPLICIT_TASK, "omp implicit task", CODE, USEFUL)                                            \
    X(TASK, "omp task", TASK, USEFUL)                                                              \
    X(LOOP, "omp for", LOOP, USEFUL)                                                               \
    X(SECTIONS, "omp sections", SECTIONS, USEFUL)                                                  \
    X(SINGLE, "omp single", SINGLE, USEFUL)                                                        \
    X(WORKSHARE, "omp workshare", WORKSHARE, USEFUL)                                               \
    X(DISTRIBUTE, "omp distribute", LOOP, USEFUL)                                                  \
    X(TASKLOOP, "omp taskloop", TASK_CREATE, OPENMP_RUNTIME)                                       \
    X(MASKED, "omp masked", MASTER, USEFUL)                                                        \
    X(CRITICAL, "omp critical", CRITICAL_SBLOCK, USEFUL)                                           \
    X(ORDERED, "omp ordered", ORDERED_SBLOCK, USEFUL)                                              \
    X(BARRIER, "omp barrier", BARRIER, OPENMP_WAIT)                                                \
    X(IMPLICIT_BARRIER, "omp implicit barrier", IMPLICIT_BARRIER, OPENMP_WAIT)                     \
    X(TASKWAIT, "omp taskwait", TASK_WAIT, OPENMP_WAIT)                                            \
    X(TASKGROUP_WAIT, "omp taskgroup wait", TASK_WAIT, OPENMP_WAIT)                                \
    X(CRITICAL_WAIT, "omp critical wait", CRITICAL, OPENMP_WAIT)                                   \
    X(ORDERED_WAIT, "omp ordered wait", ORDERED, OPENMP_WAIT)                                      \
    X(ATOMIC_WAIT, "omp atomic wait", ATOMIC, OPENMP_WAIT)                                         \
    X(LOCK_WAIT, "omp lock wait", WRAPPER, OPENMP_WAIT)

#define TF_ENUMERATOR(id, ...) TF_OMP_##id,
enum tf_construct { TF_CONSTRUCTS(TF_ENUMERATOR) TF_OMP_N };
#undef TF_ENUMERATOR

/* `site` is a return address, or 0. Not inside a hook: the first time, this asks the dynamic
 * linker. Null if the thread does not record. */
struct tf_region *tf_construct_region(enum tf_construct construct, uintptr_t site);

#endif
