#include "record/polls.h"

#include "record/call.h"
#include "record/write.h"

/* About 20 us. Across a longer gap, the record would hide work. */
#define MAX_GAP 4096U

void tf_polls_write(struct tf_local *local)
{
    if (!(local->flags.own & TF_OWN_POLLS))
        return;
    tf_set_own(local, TF_OWN_POLLS, false);
    uint64_t span = local->polls.end - local->polls.start, weight = span | local->floor;
    local->polls.parent->weight |= weight;
    if (weight < TF_LOAD(local->thresholds[local->polls.row]))
        return;
    uint64_t attributes[] = {TF_ATTRIBUTE_POLLS, local->polls.count, TF_ATTRIBUTE_MPI_TIME,
                             local->polls.time};
    struct tf_call call = {local->polls.path,
                           local->polls.end,
                           span,
                           attributes,
                           local->polls.count > 1 ? 2 : 0,
                           local->polls.parent->level};
    tf_write_call(local, local->polls.row, weight, &call);
}

void tf_leave_poll(struct tf_local *local)
{
    struct tf_frame *frame = local->stored.top;
    if (frame->duties || frame->weight != local->floor || local->carried_count) {
        tf_leave_finish(local, NULL, 0);
        return;
    }
    if (local->polls.path != frame->path || frame->start - local->polls.end > MAX_GAP)
        tf_polls_write(local);
    if (!(local->flags.own & TF_OWN_POLLS)) {
        tf_set_own(local, TF_OWN_POLLS, true);
        local->polls.parent = frame->parent;
        local->polls.path = frame->path;
        local->polls.row = (uint16_t)(TF_LOAD(frame->path->row) + frame->level_row);
        local->polls.start = frame->start;
        local->polls.time = local->polls.count = 0;
    }
    uint64_t span = local->stored.now - frame->start;
    local->polls.end = local->stored.now;
    local->polls.time += span;
    local->polls.count++;
    tf_pop(local, frame, span, 0);
}
