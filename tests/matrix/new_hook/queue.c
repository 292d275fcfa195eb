/* A source of events as docs/design.md has one added: a make-believe accelerator. Its launches are
 * calls on the host, and its kernels are reported later, in batches. */
#include "buffer/tables.h"
#include "hooks/hook.h"
#include "hooks/subsystem.h"
#include "record/finished.h"

static struct {
    uint64_t start, end, items;
} queue[64];
static uint64_t depth, queued, *batches;
static struct tf_thread_state *device;

static bool start(const struct tf_settings *settings)
{
    depth = settings->queue_depth;
    batches = tf_table_alloc(sizeof *batches, TF_NEED_HOOK);
    tf_image()->sections[TF_SECTION_QUEUE] = tf_ref_of(batches);
    return batches;
}

static void drain(void)
{
    if (!queued)
        return;
    device = device ? device : tf_device_new("Queue 0");
    const struct tf_region *kernel = tf_region_named(TF_CLASS_KERNEL, "saxpy");
    for (uint64_t i = 0; i < queued; i++)
        tf_record_finished(device, kernel, queue[i].start, queue[i].end,
                           (uint64_t[]){TF_ATTRIBUTE_ITEMS, queue[i].items}, 1);
    queued = 0;
    ++*batches;
}

/* The kernel runs while its launch does, which is a call of the class that comes `nth` after its.
 */
TF_EXPORT void tracefit_queue_launch(unsigned nth, uint64_t items);
void tracefit_queue_launch(unsigned nth, uint64_t items)
{
    tf_hook_is_active(TF_HOOK_QUEUE);
    enum tf_class class_ = TF_CLASS_KERNEL + 1 + nth % (TF_CLASS_N - TF_CLASS_KERNEL - 1);
    uint64_t key = (uintptr_t)tf_region_named(class_, tf_class_name(class_));
    tf_hook_enter(key, TF_FRAME_ADDRESS(), TF_BY_FRAME);
    uint64_t now = queue[queued].start = tf_ticks() + 16;
    while (tf_ticks() < now + 32)
        ;
    queue[queued].end = now + 16;
    queue[queued++].items = items;
    tf_hook_leave(key, TF_FRAME_ADDRESS(), TF_BY_FRAME);
    if (queued == depth)
        drain();
}

const struct tf_subsystem tf_queue_subsystem = {.start = start, .finish = drain};
