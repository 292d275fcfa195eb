/* From a thread's own registers to the functions on its stack. Each address has its rule and its
 * function cached, and every read of the stack is checked first. */
#ifndef TF_HOOKS_SAMPLE_UNWIND_H
#define TF_HOOKS_SAMPLE_UNWIND_H

#include "hooks/sample/rule.h"
#include "hooks/sample/stack.h"

/* A frame depends on up to three words of the stack. */
#define TF_MAX_STACK_READS (3 * TF_MAX_SAMPLED_DEPTH)

struct tf_stack_word {
    uintptr_t address, value;
};

/* The words that an unwinding depended on, in the order in which it read them. While the first ones
 * are unchanged, the next lies in a frame that is still there. */
struct tf_stack_reads {
    uintptr_t bp_address; /* where the frame pointer came from; 0 once that is listed */
    uint32_t count;
    struct tf_stack_word *at; /* with room for TF_MAX_STACK_READS */
};

/* Goes on from tf_stack_begin, inside a hook on `state` and with all signals blocked. `reads` is
 * null for an interrupted thread. Takes up to 32 KiB of stack. */
void tf_unwind_stack(struct tf_thread_state *state, struct tf_registers registers,
                     struct tf_stack *stack, struct tf_stack_reads *reads);

#endif
