#include "record/suspend.h"

#include "record/call.h"
#include "record/core/path.h"
#include "record/selective/selective.h"

void tf_suspend_top_call(struct tf_thread_state *state, struct tf_suspended *call)
{
    struct tf_frame *frame = state->stored.top;
    uint64_t match = tf_frame_match(frame), key = tf_path_key(frame->path);
    bool by_frame = match == frame->sp;
    if (!key || (frame->path->flags & TF_PATH_FLAT))
        key = (uintptr_t)tf_at(frame->path->region);
    *call = (struct tf_suspended){by_frame ? key : match, frame->sp, by_frame, frame->exit_flags,
                                  state->requested};
    frame->exit_flags &= (uint8_t)~TF_EXIT_ACTS;
    tf_end_top_call(state);
}

bool tf_resume_call(struct tf_thread_state *state, const struct tf_suspended *call)
{
    struct tf_frame *frame = tf_frame_for(state, call->key);
    if (!frame)
        return false;
    tf_selective_resume(state, frame, call->sp, call->by_frame ? call->sp : call->key,
                        call->exit_flags, call->request);
    /* A path with no calls has no invocation number to thin out by. */
    if (--frame->path->calls == 0)
        frame->path->inner = 1;
    return true;
}
