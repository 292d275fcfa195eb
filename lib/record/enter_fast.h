/* The usual enter of an MPI call. It is part of libtracefit, which has the table of paths. */
#ifndef TF_RECORD_ENTER_FAST_H
#define TF_RECORD_ENTER_FAST_H

#include <stdbool.h>

#include "arch/compiler.h"

/* Does all that tf_hook_begin, tf_enter and tf_hook_end would, or changes nothing and returns
 * false. */
TF_EXPORT bool tf_mpi_enter_fast(uint64_t key, uintptr_t sp);

#endif
