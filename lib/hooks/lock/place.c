#include "hooks/lock/place.h"

#include "base/system.h"
#include "base/system_library.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/ring.h"
#include "process/module.h"
#include "record/core/region.h"
#include "settings/text.h"

#define SAMPLE_PERIOD_NS 100000U
#define SAMPLE_TRIES 10U
/* So many functions get a region even when the tables have no room for samples. */
#define FAVOURED_FUNCTIONS 64U

static bool is_users(uintptr_t address)
{
    const struct tf_loaded *loaded = tf_loaded_at(address);
    const char *file = loaded ? basename(loaded->path) : "";
    return loaded && !tf_is_system_library(file) && !tf_starts_with(file, "libtracefit") &&
           !tf_starts_with(file, "linux-vdso");
}

static tf_ref region_of(uintptr_t function)
{
    static unsigned defined;
    uint32_t before = TF_LOAD(tf_buffer.header->region_count);
    const struct tf_region *region = tf_region_define(
        NULL, &(struct tf_region_spec){.address = function,
                                       .class_ = TF_CLASS_SAMPLE,
                                       .role = TF_ROLE_FUNCTION,
                                       .is_one_of_few = defined < FAVOURED_FUNCTIONS});
    defined += region->id >= before;
    return tf_ref_of(region);
}

struct tf_lock_place tf_place_of_frames(const struct tf_stack_frame *frames, unsigned count)
{
    struct tf_lock_place place = {0};
    for (unsigned i = 0, depth = 0; i < count && depth < TF_LOCK_DEPTH; i++)
        if (!frames[i].is_outermost && is_users(frames[i].function))
            place.functions[depth++] = region_of(frames[i].function);
    return place;
}

__attribute__((no_sanitize("thread"))) static const struct tf_path *
path_on_top(const struct tf_thread_state *thread)
{
    const struct tf_frame *top = thread ? TF_ACQUIRE(thread->stored.top) : NULL;
    return top ? TF_ACQUIRE(top->path) : NULL;
}

const struct tf_region *tf_region_on_top(const struct tf_thread_state *thread)
{
    const struct tf_path *path = path_on_top(thread);
    return path ? tf_at(path->region) : NULL;
}

struct tf_lock_place tf_place_by_hooks(const struct tf_thread_state *thread)
{
    struct tf_lock_place place = {0};
    unsigned depth = 0;
    for (const struct tf_path *path = path_on_top(thread);
         path && path->region && depth < TF_LOCK_DEPTH;
         path = path->flags & TF_PATH_FLAT ? NULL : tf_at(path->parent)) {
        const struct tf_region *region = tf_at(path->region);
        if (region->class_ == TF_CLASS_FUNCTION ||
            (region->class_ == TF_CLASS_SAMPLE && is_users(region->address)))
            place.functions[depth++] = path->region;
    }
    return place;
}

static bool sample(uint32_t tid, struct tf_stack_copy *stack)
{
    struct tf_ring ring;
    if (!tf_ring_open(&ring, tid, SAMPLE_PERIOD_NS))
        return false;
    bool taken = false;
    for (unsigned tries = 0; !taken && tries < SAMPLE_TRIES; tries++) {
        tf_sleep_ns(SAMPLE_PERIOD_NS);
        taken = tf_ring_take(&ring, stack, &(uint64_t){0});
    }
    tf_ring_close(&ring);
    return taken;
}

struct tf_lock_place tf_place_of_thread(uint32_t tid, const struct tf_thread_state *thread)
{
    const struct tf_region *top = tf_region_on_top(thread);
    if (top && top->activity != TF_ACTIVITY_USEFUL)
        return tf_place_by_hooks(thread);
    struct tf_system_call call;
    struct tf_stack_copy stack;
    if (tf_blocked_call(tid, &call))
        stack = tf_stack_in_call(call);
    else if (top && top->class_ == TF_CLASS_FUNCTION)
        return tf_place_by_hooks(thread);
    else if (!sample(tid, &stack))
        return (struct tf_lock_place){0};
    struct tf_stack_frame frames[TF_LOCK_FRAMES];
    return tf_place_of_frames(frames, tf_frames_of(&stack, frames, TF_LOCK_FRAMES));
}
