/* OMPT's callbacks for worksharing, synchronisation, explicit tasks and locks. */
#ifndef TF_HOOKS_OPENMP_CALLBACKS_H
#define TF_HOOKS_OPENMP_CALLBACKS_H

#include <omp-tools.h>

/* Registers these, and those of parallel.h. */
void tf_omp_set_callbacks(ompt_set_callback_t set);

#endif
