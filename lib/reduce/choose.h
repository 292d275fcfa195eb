/* Says of each step, as it ends, whether it is in a window. All of it needs the buffer's lock.
 *
 * A sample begins at an anchor, and ends with the step that fills its share of the buffer. So ranks
 * with more to record have shorter and fewer windows, but at the same anchors. Its priority is the
 * time that the anchor stands for, which keeps samples even in time when the steps change. A slow
 * window's is the time by which its step was late. */
#ifndef TF_REDUCE_CHOOSE_H
#define TF_REDUCE_CHOOSE_H

#include "buffer/windows.h"
#include "image/policy.h"

/* The positions of a stretch of time are its ticks, less so many bits. */
#define TF_STRETCH_SHIFT 11U

struct tf_step {
    uint64_t to;          /* its last tick; it began with tf_held_from() */
    uint64_t first, last; /* its positions, in a count that all ranks share */
    bool is_whole;        /* else it is just a stretch of time */
    bool begins_next;     /* it ends because another begins */
    bool is_first;        /* of its kind: it is not to be compared with earlier ones */
};

/* Starts windows, if the policy has them. */
void tf_choose_init(const struct tf_policy *policy);

/* The bins that windows can use: those of the buffer, or fewer if the archive has no room. */
uint32_t tf_window_room(void);

/* The bins that one sample is to have, and the most that a step may have. */
uint32_t tf_window_bins(void);
static inline uint32_t tf_step_limit(void)
{
    return tf_window_room() / 4;
}

void tf_choose_step(const struct tf_step *step);

#endif
