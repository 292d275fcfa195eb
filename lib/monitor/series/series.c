#include "monitor/series/series.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/run_queue.h"
#include "buffer/tables.h"
#include "image/openmp.h"
#include "image/samples.h"
#include "monitor/series/current_path.h"
#include "monitor/series/rows.h"

#define SHORTEST_INTERVAL_NS 10000000U
#define CHEAP_INTERVAL_NS 100000000U
/* Reading a path takes some tens of nanoseconds. This keeps all reading below 0.5 % of a CPU. */
#define INTERVAL_NS_PER_PATH 10000U
#define SHARE_OF_TABLES 12U
/* Regions with higher ids count in their threads' lanes only. */
#define MAX_REGIONS 65536U
#define PATH_BUCKETS 1024U

struct total {
    uint64_t exclusive, calls;
};

/* The totals at the last reading. Only the pages for ids in use are ever touched. */
static struct {
    struct total before, now;
    uint64_t sampled; /* the part of `now.exclusive` that samples found in other functions */
} regions[MAX_REGIONS];
static uint64_t threads[TF_MAX_THREADS + 1][TF_ACTIVITY_N];
/* The calls of the main thread's paths. Those that share a bucket count as one. */
static struct path_bucket {
    uint32_t before, now;
} buckets[PATH_BUCKETS];

static struct tf_rows rows;
static uint64_t last_time, last_run_queue_wait_ns;
static uint32_t main_tid;

bool tf_series_start(const struct tf_settings *settings)
{
    (void)settings;
    struct tf_header *header = tf_image();
    size_t size;
    struct tf_series plan = tf_rows_plan(header->tables_size / SHARE_OF_TABLES, &size);
    struct tf_series *series = tf_table_alloc(size, TF_NEED_FRAME);
    if (!series) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return false;
    }
    *series = plan;
    tf_rows_init(&rows, series);
    main_tid = (uint32_t)tf_tid();
    last_run_queue_wait_ns = tf_run_queue_wait_ns(main_tid);
    last_time = tf_ticks();
    TF_FOR_EACH (struct tf_thread, thread, header->threads)
        if (thread->index == 0)
            last_time = thread->first_time;
    TF_RELEASE(header->sections[TF_SECTION_SERIES], tf_ref_of(series));
    return true;
}

/* A total that was read in the middle of an event can be too high. It then shows no growth until
 * the true total has passed it. */
static uint64_t growth(uint64_t *before, uint64_t now)
{
    uint64_t grown = now > *before ? now - *before : 0;
    *before += grown;
    return grown;
}

/* Returns how many paths it read. */
static uint64_t read_thread(struct tf_thread *thread, uint64_t time, struct tf_interval *row)
{
    uint64_t sums[TF_ACTIVITY_N] = {0}, current_exclusive = 0, count = 0;
    const struct tf_path *current = tf_current_path(thread, time, &current_exclusive);
    bool worker = false; /* which of the two lanes for sums it belongs in: see image/series.h */
    TF_FOR_EACH (struct tf_path, path, thread->paths) {
        uint64_t exclusive = path == current ? current_exclusive : TF_LOAD(path->exclusive);
        const struct tf_region *region = tf_at(path->region);
        count++;
        if (!region) {
            sums[TF_ACTIVITY_USEFUL] += thread->index == 0 ? exclusive : 0;
            continue;
        }
        if (thread->kind == TF_THREAD_SAMPLES && (TF_LOAD(path->key) & TF_SAMPLE_ANCHOR)) {
            if (region->id < MAX_REGIONS)
                regions[region->id].sampled += growth(&exclusive, TF_LOAD(path->inclusive));
            continue;
        }
        sums[region->activity] += exclusive;
        if (thread->index == 0 && !(region->flags & TF_REGION_THROTTLED))
            buckets[tf_ref_of(path) / sizeof *path % PATH_BUCKETS].now +=
                (uint32_t)TF_LOAD(path->calls);
        worker |= region->class_ == TF_CLASS_OPENMP || region->activity == TF_ACTIVITY_MPI;
        if (region->id < MAX_REGIONS) {
            regions[region->id].now.exclusive += exclusive;
            regions[region->id].now.calls += TF_LOAD(path->calls);
        }
    }
    if (thread->kind != TF_THREAD_PROGRAM)
        return count;
    worker &= !tf_is_openmp_helper(TF_ACQUIRE(tf_state_of(thread)->team_slot));
    uint32_t own_lanes = rows.series->lanes - TF_SERIES_SUM_LANES;
    struct tf_lane *lane =
        tf_lanes_of(row) + (thread->index < own_lanes ? thread->index : own_lanes + !worker);
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        lane->time[activity] += (float)growth(&threads[thread->index][activity], sums[activity]);
    return count;
}

static uint32_t count_called_paths(void)
{
    uint32_t count = 0;
    for (struct path_bucket *bucket = buckets; bucket < buckets + PATH_BUCKETS; bucket++) {
        count += bucket->now != bucket->before;
        *bucket = (struct path_bucket){.before = bucket->now};
    }
    return count;
}

static uint64_t record_interval(uint64_t time)
{
    struct tf_header *header = tf_image();
    struct tf_interval *row = tf_rows_open(&rows);
    row->start = last_time;
    row->starved =
        (float)tf_ns_to_ticks(growth(&last_run_queue_wait_ns, tf_run_queue_wait_ns(main_tid)));
    /* Beside instrumentation, samples would only blur exact times. */
    bool sampled = !(TF_LOAD(header->hooks) & TF_HOOKS_OF_FUNCTIONS);
    uint64_t paths = 0;
    TF_FOR_EACH (struct tf_thread, thread, header->threads)
        if (thread->kind == TF_THREAD_PROGRAM || (thread->kind == TF_THREAD_SAMPLES && sampled))
            paths += read_thread(thread, time, row);
    row->paths = count_called_paths();
    uint32_t count = TF_ACQUIRE(header->region_count);
    for (uint32_t id = 0; id < count && id < MAX_REGIONS; id++) {
        struct total *before = &regions[id].before, *now = &regions[id].now;
        now->exclusive -= MIN(regions[id].sampled, now->exclusive);
        regions[id].sampled = 0;
        uint64_t own = growth(&before->exclusive, now->exclusive);
        uint64_t calls = growth(&before->calls, now->calls);
        /* One sample can take all the time of a light region for long. Its calls still count. */
        tf_rows_offer(rows.series, row,
                      (struct tf_share){id, (float)MAX(own, MIN(calls, 1)), (float)calls});
        *now = (struct total){0};
    }
    tf_rows_publish(&rows, time);
    last_time = time;
    return paths;
}

uint64_t tf_series_task(void)
{
    uint64_t time = tf_ticks();
    if (time < last_time + tf_ns_to_ticks(SHORTEST_INTERVAL_NS / 2))
        return SHORTEST_INTERVAL_NS;
    uint64_t for_cost = record_interval(time) * INTERVAL_NS_PER_PATH;
    uint64_t elapsed = tf_ticks_to_ns(time - tf_image()->clock.start.ticks);
    uint64_t for_room = elapsed / rows.series->rows;
    /* Waking a hundred times a second costs half a percent. */
    uint64_t for_wakeups = MIN(elapsed / 50, CHEAP_INTERVAL_NS);
    return MAX(MAX(for_cost, for_room), MAX(for_wakeups, SHORTEST_INTERVAL_NS));
}

void tf_series_finish(void)
{
    uint64_t time = tf_ticks();
    if (time > last_time)
        record_interval(time);
}
