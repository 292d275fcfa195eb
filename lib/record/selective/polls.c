#include "record/selective/polls.h"

#include "record/core/stack.h"

/* About 20 us. Across a longer gap, the record would hide work. */
#define MAX_GAP 4096U
/* About 0.2 us. With less between two polls, the thread does nothing but wait. */
#define IDLE_GAP 32U

void tf_polls_write(struct tf_thread_state *state)
{
    if (!(state->flags.own & TF_OWN_POLLS))
        return;
    tf_set_own(state, TF_OWN_POLLS, false);
    uint64_t span = state->polls.end - state->polls.start, weight = span | state->floor;
    state->polls.parent->weight |= weight;
    if (weight < TF_LOAD(state->thresholds[state->polls.row]))
        return;
    uint64_t attributes[] = {TF_ATTRIBUTE_POLLS, state->polls.count, TF_ATTRIBUTE_MPI_TIME,
                             state->polls.time};
    struct tf_call call = {state->polls.path,
                           state->polls.end,
                           span,
                           attributes,
                           state->polls.count > 1 ? 2 : 0,
                           state->polls.parent->depth};
    tf_write_call(state, state->polls.row, weight, &call);
}

bool tf_polls_absorb(struct tf_thread_state *state)
{
    struct tf_frame *frame = state->stored.top;
    if (frame->exit_flags || frame->weight != state->floor || state->carried_count ||
        (state->flags.own & TF_OWN_BURSTS))
        return false;
    state->idle_polls += frame->start - state->polls.end < IDLE_GAP;
    if (state->polls.path != frame->path || frame->start - state->polls.end > MAX_GAP)
        tf_polls_write(state);
    if (!(state->flags.own & TF_OWN_POLLS)) {
        tf_set_own(state, TF_OWN_POLLS, true);
        state->polls.parent = frame->parent;
        state->polls.path = frame->path;
        state->polls.row = (uint16_t)(TF_LOAD(frame->path->row) + frame->depth_row);
        state->polls.start = frame->start;
        state->polls.time = state->polls.count = 0;
    }
    uint64_t span = state->stored.now - frame->start;
    state->polls.end = state->stored.now;
    state->polls.time += span;
    state->polls.count++;
    tf_pop(state, frame, span, 0);
    return true;
}
