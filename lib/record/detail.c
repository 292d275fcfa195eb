#include "record/detail.h"

#include "record/call.h"
#include "record/threads.h"
#include "record/write.h"

static uint64_t keep_nothing[TF_THRESHOLD_N];
static uint64_t keep_selected[TF_THRESHOLD_N];

void tf_detail_init(enum tf_detail base)
{
    for (unsigned row = 0; row < TF_THRESHOLD_N; row++) {
        keep_nothing[row] = TF_NEVER;
        keep_selected[row] = row > TF_PINNED_ROW && row < TF_MUTED_ROW ? TF_PINNED : TF_NEVER;
    }
    tf_process.detail = (uint8_t)base;
}

void tf_detail_refresh(struct tf_local *local)
{
    unsigned detail = TF_LOAD(tf_process.pauses) ? TF_DETAIL_OFF : TF_LOAD(tf_process.detail);
    bool off = detail == TF_DETAIL_OFF || detail == TF_DETAIL_FORCEOFF;
    if (detail != local->detail && local->stored.kind == TF_THREAD_PROGRAM) {
        tf_tick(local);
        struct tf_record record;
        record.end = local->stored.now;
        record.span = 0;
        record.kind = TF_KIND_DETAIL;
        record.count = 1;
        record.fields[0] = detail;
        tf_write_pinned(local, &record);
        /* Calls that are open have children in the trace. */
        if (local->detail == TF_DETAIL_FULL)
            for (struct tf_frame *frame = local->stored.top; frame->parent; frame = frame->parent)
                tf_frame_add_duty(frame, TF_DUTY_END);
    }
    local->detail = (uint8_t)detail;
    local->end_thresholds = tf_buffer.thresholds;
    local->thresholds = local->saw_full            ? keep_nothing
                        : detail == TF_DETAIL_FULL ? tf_buffer.thresholds
                                                   : keep_selected;
    tf_set_own(local, TF_OWN_OFF, off);
}

void tf_detail_pause(bool paused)
{
    if (!tf_image())
        return;
    TF_STORE(tf_process.pauses, paused);
    tf_threads_notify();
}
