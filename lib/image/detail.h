/* What detail levels leave in an image.
 *
 * A TF_KIND_DETAIL record says which level a thread has from then on; before the first it is
 * `full`. Calls can begin and end in a stretch of any level: the callers of what was recorded are
 * recorded too. The phases of `burst` are ordinary calls of two artificial regions. */
#ifndef TF_IMAGE_DETAIL_H
#define TF_IMAGE_DETAIL_H

#include "image/format.h"

#define TF_BURST_NAME "(compute burst)"
#define TF_BETWEEN_BURSTS_NAME "(between bursts)"

/* The bits of tf_frame.exit_flags that readers need. */
#define TF_FRAME_SHOWN 1U
#define TF_FRAME_HIDDEN 8U

static inline bool tf_detail_is_off(unsigned detail)
{
    return detail == TF_DETAIL_OFF || detail == TF_DETAIL_FORCEOFF;
}

/* Whether an open call belongs in the timeline. `path` is the frame's. */
static inline bool tf_frame_is_shown(struct tf_axes axes, const struct tf_thread *thread,
                                     const struct tf_frame *frame, const struct tf_path *path)
{
    return path->row < tf_row_count(axes) && !(frame->exit_flags & TF_FRAME_HIDDEN) &&
           (!thread->selective || (frame->exit_flags & TF_FRAME_SHOWN));
}

#endif
