/* All that enter and leave (record/call.c) know of selective tracing and polls. They come here only
 * for a call that has a flag: the thread's own, the frame's, or TF_KEY_GUARDED on its path. `state`
 * is claimed throughout. */
#ifndef TF_RECORD_SELECTIVE_SELECTIVE_H
#define TF_RECORD_SELECTIVE_SELECTIVE_H

#include "record/core/stack.h"

/* With any of these, the thread's calls begin and end here. */
#define TF_OWN_SELECTIVE (TF_OWN_OFF | TF_OWN_POLLS | TF_OWN_BURSTS)

/* Begins a call as the detail level, its class's cap and its rule say. `path` is its path if that
 * is known and not guarded. Null if it gets no frame. */
struct tf_frame *tf_selective_enter(struct tf_thread_state *state, struct tf_path *path,
                                    uint64_t key, uintptr_t sp, uint64_t match);

/* Before and after tf_end_call. `exit_flags` are those that the frame had. */
void tf_selective_before_leave(struct tf_thread_state *state);
void tf_selective_after_leave(struct tf_thread_state *state, const struct tf_frame *frame,
                              unsigned exit_flags);

/* The top call is about to end and begin again in its caller, and is to count as one invocation. */
void tf_selective_carry(struct tf_thread_state *state);

/* The top call is about to make a tail call, at the level off. */
void tf_selective_tail_call(struct tf_thread_state *state);

/* Pushes `frame` for a call that was suspended with these `exit_flags` and that `request`. */
void tf_selective_resume(struct tf_thread_state *state, struct tf_frame *frame, uintptr_t sp,
                         uint64_t match, unsigned exit_flags, uint8_t request);

#endif
