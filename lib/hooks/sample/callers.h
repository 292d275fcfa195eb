/* Who makes a call of MPI or OpenMP, or begins a user's region, where no hook has said so.
 *
 * The stack is unwound once for each way of getting there. After that it is enough to see that the
 * same words are still on the stack. Those loads do not wait for each other, and take about a cycle
 * for each frame. */
#ifndef TF_HOOKS_SAMPLE_CALLERS_H
#define TF_HOOKS_SAMPLE_CALLERS_H

#include "hooks/sample/unwind.h"

#define TF_CALLERS_BUCKETS 512U
#define TF_CALLERS_WORDS 16384U

/* What one thread has found. It starts as zeros, may pass to another thread, and starts over when
 * it is full. */
struct tf_callers {
    bool unwinds; /* now, with all signals blocked */
    uint64_t unloads;
    uint32_t used;
    uint16_t buckets[TF_CALLERS_BUCKETS]; /* each the index of an entry in `words`, plus 1 */
    struct tf_stack stack;
    struct tf_stack_word words[TF_CALLERS_WORDS]; /* entries, each followed by its reads */
};

/* As tf_find_callers of hooks/hook.h. It unwinds on the `size` bytes at `spare_stack`. */
struct tf_path *tf_callers_find(struct tf_callers *callers, struct tf_thread_state *state,
                                uintptr_t sp, char *spare_stack, size_t size);

#endif
