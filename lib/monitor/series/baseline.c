#include "monitor/series/baseline.h"

#include "base/clock.h"
#include "buffer/tables.h"
#include "image/baseline.h"
#include "monitor/series/current_path.h"

static bool is_in_construct(const struct tf_path *path)
{
    for (; path && path->region; path = path->flags & TF_PATH_FLAT ? NULL : tf_at(path->parent))
        if (((const struct tf_region *)tf_at(path->region))->class_ == TF_CLASS_OPENMP)
            return true;
    return false;
}

static void read_thread(struct tf_thread *thread, uint64_t time, struct tf_thread_baseline *sums)
{
    uint64_t current_exclusive = 0;
    const struct tf_path *current = tf_current_path(thread, time, &current_exclusive);
    const struct tf_path *init = thread == &tf_self->stored ? thread->top->path : NULL;
    TF_FOR_EACH (struct tf_path, path, thread->paths) {
        uint64_t exclusive = path == current ? current_exclusive : TF_LOAD(path->exclusive);
        const struct tf_region *region = tf_at(path->region);
        if (!region) {
            sums->time[TF_ACTIVITY_USEFUL] += thread->index == 0 ? exclusive : 0;
        } else if (path != init || region->activity != TF_ACTIVITY_MPI) {
            sums->time[region->activity] += exclusive;
            if (region->activity == TF_ACTIVITY_USEFUL && is_in_construct(path))
                sums->parallel += exclusive;
        }
    }
}

void tf_baseline_take(void)
{
    struct tf_header *header = tf_image();
    uint32_t count = TF_ACQUIRE(header->thread_count);
    struct tf_baseline *baseline =
        tf_table_alloc(sizeof *baseline + count * sizeof *baseline->threads, TF_NEED_VITAL);
    if (!baseline) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return;
    }
    baseline->count = count;
    uint64_t time = tf_ticks();
    TF_FOR_EACH (struct tf_thread, thread, header->threads)
        if (thread->index < count)
            read_thread(thread, time, &baseline->threads[thread->index]);
    TF_RELEASE(header->sections[TF_SECTION_BASELINE], tf_ref_of(baseline));
}
