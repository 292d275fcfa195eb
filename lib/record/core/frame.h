/* What the exit of a frame on the shadow stack must do beyond the usual. */
#ifndef TF_RECORD_CORE_FRAME_H
#define TF_RECORD_CORE_FRAME_H

#include "arch/compiler.h"
#include "image/detail.h"

enum tf_exit_flag {
    TF_EXIT_SHOWN = TF_FRAME_SHOWN,   /* it is written even if the thread's other calls are not */
    TF_EXIT_RETAINED = 2,             /* see tf_retain_callers */
    TF_EXIT_CHAINED = 4,              /* its caller made a tail call to it, and ends with it */
    TF_EXIT_HIDDEN = TF_FRAME_HIDDEN, /* it is never written */
    TF_EXIT_RULED = 32,               /* the thread's request goes back to tf_frame.detail */
    TF_EXIT_PINNED = 64,              /* a rule selected it, though not the calls beneath it */
    TF_EXIT_ACTS = 128,               /* it ends a cycle of its rule */
};

/* Set in tf_frame.match while the frame has an exit flag, so that the fast path does not know its
 * exit and needs no test of its own. */
#define TF_MATCH_SLOWLY (UINT64_C(1) << 63)

static inline uint64_t tf_frame_match(const struct tf_frame *frame)
{
    return frame->match & ~TF_MATCH_SLOWLY;
}

static inline void tf_frame_add_exit_flag(struct tf_frame *frame, enum tf_exit_flag flag)
{
    frame->exit_flags |= (uint8_t)flag;
    frame->match |= TF_MATCH_SLOWLY;
}

static inline void tf_frame_retain(struct tf_frame *frame, unsigned stream, unsigned band)
{
    if (frame->retained[stream] <= band) {
        frame->retained[stream] = (uint8_t)(band + 1);
        tf_frame_add_exit_flag(frame, TF_EXIT_RETAINED);
    }
}

#endif
