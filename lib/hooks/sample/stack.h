/* The functions on a thread's stack that no hook knows of: those inside its innermost recorded
 * call, the *anchor*. Whoever unwinds adds the frames one by one, the innermost first, and is told
 * when to stop. All of it is async-signal-safe. */
#ifndef TF_HOOKS_SAMPLE_STACK_H
#define TF_HOOKS_SAMPLE_STACK_H

#include "process/module.h"
#include "record/core/thread.h"

#define TF_MAX_SAMPLED_DEPTH 512U

/* Whose code a frame runs. */
enum tf_code_owner { TF_CODE_OF_PROGRAM, TF_CODE_OF_TRACEFIT, TF_CODE_OF_OPENMP, TF_CODE_OF_MPI };

struct tf_sampled_function {
    tf_ref region;
    enum tf_code_owner owner;
};

struct tf_stack {
    const struct tf_path
        *anchor;     /* perhaps its thread's root; null if no hook has seen the thread */
    uintptr_t limit; /* frames from here up are not inside it */
    bool of_call;    /* it leads to a call of MPI or OpenMP, whose own frames are left out */
    bool is_covered; /* the anchor's time is all its own: it waits, or is MPI's or a runtime's */
    bool in_hook;    /* the thread is, and the hook's frame is yet to come */
    uint32_t frames; /* that were offered */
    bool in_runtime; /* the latest was OpenMP's */
    uint32_t runtime_depth; /* `depth` before the outermost run of OpenMP's frames, plus 1 */
    tf_ref innermost;       /* the first that was offered, which may be the anchor's own function */
    uint32_t depth;
    tf_ref regions[TF_MAX_SAMPLED_DEPTH]; /* the innermost first */
};

/* `thread` may be null, and it may be running. */
void tf_stack_begin(struct tf_stack *stack, const struct tf_thread_state *thread, bool of_call);

/* `place` is where the frame's return address is. False if the stack is complete without it. */
bool tf_stack_add(struct tf_thread_state *state, struct tf_stack *stack,
                  struct tf_sampled_function function, uintptr_t place);

/* There are no more frames, though tf_stack_add would take some. */
void tf_stack_end(struct tf_thread_state *state, struct tf_stack *stack, bool is_outermost);

/* The function that starts at `address` in `loaded`, which may be null. `state` is claimed. */
struct tf_sampled_function tf_sampled_function(struct tf_thread_state *state,
                                               const struct tf_loaded *loaded, uintptr_t address);

/* A region for samples that is no function. `flags` are of enum tf_region_flags. */
tf_ref tf_sampled_name(struct tf_thread_state *state, const char *name, unsigned flags);

#endif
