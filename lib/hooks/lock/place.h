/* In which functions another thread is. */
#ifndef TF_HOOKS_LOCK_PLACE_H
#define TF_HOOKS_LOCK_PLACE_H

#include "image/locks.h"
#include "monitor/stacks/frames.h"
#include "record/core/thread.h"

#define TF_LOCK_FRAMES 32U

struct tf_lock_place tf_place_of_frames(const struct tf_stack_frame *frames, unsigned count);

/* The region of the thread's innermost recorded call; null if it has none, or `thread` is null. */
const struct tf_region *tf_region_on_top(const struct tf_thread_state *thread);

/* By its recorded calls. */
struct tf_lock_place tf_place_by_hooks(const struct tf_thread_state *thread);

/* By whatever tells. If it runs and has no hooks, this takes up to 2 ms. `thread` may be null. */
struct tf_lock_place tf_place_of_thread(uint32_t tid, const struct tf_thread_state *thread);

#endif
