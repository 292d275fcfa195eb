/* From a copy of the top of a thread's stack to the functions that it is in. */
#ifndef TF_MONITOR_STACKS_FRAMES_H
#define TF_MONITOR_STACKS_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "monitor/stacks/machine.h"

struct tf_stack_copy {
    uintptr_t pc, sp;
    uintptr_t bp;           /* 0 if it is not known */
    const uintptr_t *words; /* from `sp` upwards */
    size_t count;
    bool is_still_there; /* the thread is blocked, so what lies beyond the copy can be read too */
};

struct tf_stack_frame {
    uintptr_t function; /* its first byte, or 0 for code without an unwind table */
    uint32_t size;
    uintptr_t pc;
    uintptr_t cfa; /* the caller's stack pointer; or if that is not known, the function's own */
    uintptr_t return_address; /* or 0 */
    bool is_outermost;
};

/* Fills `frames`, the innermost first, as far as the copy and the unwind tables reach, and returns
 * how many there are, `capacity` at most. A function that was called directly and has jumped on, to
 * its cold part or by a tail call, follows the code that it jumped to, with the same `pc` and
 * `cfa`. */
unsigned tf_frames_of(const struct tf_stack_copy *stack, struct tf_stack_frame *frames,
                      unsigned capacity);

/* Follows a stack that stands still to its start, also through signal handlers, and writes it into
 * `words` as a struct tf_stored_stack (image/ending.h). Returns how many words that takes, or 0.
 * Any thread may call it, with all signals blocked. It takes 12 KiB of stack. */
size_t tf_trace_stack(uint32_t tid, struct tf_stack_top top, uint64_t *words, size_t room);

/* An entry of the table of modules has changed. */
void tf_frames_forget(void);

/* The first byte of the function that holds `pc`, or 0 if no unwind table tells. */
uintptr_t tf_function_start(uintptr_t pc);

#endif
