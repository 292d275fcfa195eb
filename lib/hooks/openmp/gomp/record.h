/* Turns calls of libgomp into the constructs that OMPT reports for the same program.
 *
 * A parallel region gets a body of ours, which brackets the program's on each thread. libgomp's
 * last barrier follows that body with no call that we could see. So each thread enters the barrier
 * as its body returns, and all leave it when the master's call returns. */
#ifndef TF_HOOKS_OPENMP_GOMP_RECORD_H
#define TF_HOOKS_OPENMP_GOMP_RECORD_H

#include "hooks/openmp/gomp/call.h"

/* `sp` is the entry point's TF_FRAME_ADDRESS(). */
uintptr_t tf_gomp_record(tf_gomp_handler *handler, struct tf_gomp_call *call, uintptr_t sp);

/* Since GCC 4.9 a parallel region is one call. Before, the master ran the body between two. */
tf_gomp_handler tf_gomp_parallel, tf_gomp_parallel_start, tf_gomp_parallel_end;

/* Worksharing. */
tf_gomp_handler tf_gomp_begin, tf_gomp_end, tf_gomp_end_and_wait;
tf_gomp_handler tf_gomp_single, tf_gomp_single_copy;

/* `critical` and `ordered`. */
tf_gomp_handler tf_gomp_acquire, tf_gomp_release;

/* The wait for a lock, which is the first argument. */
tf_gomp_handler tf_gomp_lock;

/* The construct lasts as long as the call; there is none. */
tf_gomp_handler tf_gomp_around, tf_gomp_pass;

#endif
