/* A sighting: the calls that a thread was in at one moment, and that no hook has recorded. */
#ifndef TF_MONITOR_ESTIMATES_SIGHTING_H
#define TF_MONITOR_ESTIMATES_SIGHTING_H

#include "monitor/estimates/tracked.h"
#include "monitor/stacks/frames.h"
#include "record/core/thread.h"

#define TF_MAX_SIGHTED 12U

/* The top of a thread's shadow stack. It was the same from `since` until `time`, both in ticks. */
struct tf_shadow {
    const struct tf_frame *top; /* null if the thread was in a hook, or its calls get no frames */
    uint64_t start, sp;         /* of that call */
    tf_ref region;
    uint16_t depth; /* of a call inside it */
    uint64_t since, time;
    bool is_shown;   /* its functions go into the timeline */
    bool is_settled; /* no call is pending that may yet be written with earlier times */
};

struct tf_shadow tf_shadow_of(const struct tf_thread_state *state);

struct tf_sighted_call {
    struct tf_tracked *function;
    uintptr_t pc, cfa;
};

struct tf_sighting {
    uint64_t time; /* in ticks */
    unsigned count;
    struct tf_sighted_call calls[TF_MAX_SIGHTED]; /* the innermost first; each function once */
    tf_ref holder;   /* the recorded call around the innermost, or 0 if that is not known */
    bool is_own;     /* the innermost is not in a recorded callee */
    bool is_certain; /* the shadow stack has not changed since */
    bool is_blind;   /* the stack could not be followed to any instrumented function */
    bool in_counter;
};

/* `shadow` was taken after the stack was copied, at `time`. */
void tf_sight(struct tf_sighting *sighting, const struct tf_stack_copy *stack, uint64_t time,
              const struct tf_thread_state *state, const struct tf_shadow *shadow);

static inline const struct tf_sighted_call *tf_sighted(const struct tf_sighting *sighting,
                                                       const struct tf_tracked *function)
{
    for (unsigned i = 0; i < sighting->count; i++)
        if (sighting->calls[i].function == function)
            return &sighting->calls[i];
    return NULL;
}

#endif
