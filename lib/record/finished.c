#include "record/finished.h"

#include "base/mask.h"
#include "record/claim.h"
#include "record/core/stack.h"

struct tf_thread_state *tf_device_new(const char *name)
{
    struct tf_thread_state *device = tf_location_new(TF_THREAD_DEVICE);
    if (!device) {
        tf_count_limit(TF_LIMIT_THREADS, 1);
        return NULL;
    }
    for (size_t i = 0; i < sizeof device->stored.name - 1 && name[i]; i++)
        device->stored.name[i] = name[i];
    return device;
}

static bool claim(struct tf_thread_state *device)
{
    for (unsigned rounds = 0; !tf_claim_location(device);) {
        if (!TF_ACQUIRE(tf_process.recording))
            return false;
        if (!tf_wait_a_little(&rounds)) {
            tf_count_limit(TF_LIMIT_RECORDS, 1);
            return false;
        }
    }
    return true;
}

static void record(struct tf_thread_state *device, const struct tf_region *region, uint64_t start,
                   uint64_t end, const uint64_t *attributes, unsigned count)
{
    if ((device->flags.own & TF_OWN_OFF) ||
        TF_LOAD(tf_detail_caps[region->class_]) == TF_DETAIL_OFF)
        return;
    struct tf_frame *frame = tf_frame_for(device, (uintptr_t)region);
    if (!frame) {
        tf_count_without_frame(device, (uintptr_t)region, TF_LIMIT_STACK);
        return;
    }
    /* A device's clock is mapped to ours with some error, and an image ends at the present. */
    uint64_t now = tf_ticks();
    tf_tick_at(device, start < now ? start : now);
    tf_push(device, frame, frame->path, 0, 0);
    tf_tick_at(device, end < now ? end : now);
    tf_end_call(device, TF_LEAVE_ANY, attributes, count);
}

void tf_record_finished(struct tf_thread_state *device, const struct tf_region *region,
                        uint64_t start, uint64_t end, const uint64_t *attributes, unsigned count)
{
    if (!device || !tf_image())
        return;
    /* The hooks of a signal handler would wait for the buffer's lock, which this thread may hold.
     */
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (claim(device)) {
        record(device, region, start, end, attributes, count);
        tf_release(device);
    }
    tf_mask(SIG_SETMASK, mask);
}
