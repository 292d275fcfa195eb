/* From the registers of an interrupted thread to the functions on its stack.
 *
 * libunwind reads the unwind tables, but through accessors of ours, as if for another process: its
 * local mode calls the dynamic linker and malloc, which the signal may have interrupted. It takes
 * microseconds for a frame, so it is asked once for each address, and the rule that it followed is
 * cached. Every read of the stack is checked first.
 *
 * There is no plainer way: backtrace() and libgcc's unwinder may take locks and crash on a bad
 * frame, libdw allocates, and frame pointers are missing from most optimised code. */
#ifndef TF_HOOKS_SAMPLE_UNWIND_H
#define TF_HOOKS_SAMPLE_UNWIND_H

#include <ucontext.h>

#include "record/core/thread.h"

#define TF_MAX_SAMPLED_DEPTH 512U

struct tf_stack {
    uint32_t depth;
    tf_ref regions[TF_MAX_SAMPLED_DEPTH]; /* the innermost first */
};

/* Loads libunwind, out of the program's sight. Returns null, or why it could not. */
const char *tf_unwind_load(void);

/* Inside a hook on `state`, with all signals blocked. It gives one entry at least, and leaves room
 * for one more. Takes up to 32 KiB of stack. */
void tf_unwind_stack(struct tf_thread_state *state, const ucontext_t *context,
                     struct tf_stack *stack);

/* A region for samples that is no function. */
tf_ref tf_sampled_name(struct tf_thread_state *state, const char *name);

#endif
