#include "monitor/throttle/usage.h"

#include <sys/param.h>

#include "base/run_queue.h"
#include "monitor/throttle/hot.h"

/* Threads whose indexes differ by this count as one. */
#define THREAD_SLOTS 1024U

/* A path that has cost less than this share of the run so far is not worth an entry. */
#define NOTICEABLE 5e-6
#define FEWEST_CALLS 256U

/* Totals are read while their threads add to them. One that is a call behind does no harm. */
#define RACY __attribute__((no_sanitize("thread")))

struct hook_cost {
    double functions, others;
};

struct thread_times {
    uint64_t cpu, waited; /* 0 if unknown */
};

/* The busiest thread, as of the latest reading in which any thread had recorded something. */
static uint32_t busiest_tid;
static struct thread_times last_times;
static uint64_t carried; /* run-queue wait that is yet to be taken off the time */

static struct tf_throttle_table *table;
static uint64_t enough_calls;

/* Set aside at the start: a program with many functions fills the tables before it gets hot. */
static struct tf_hot *spare;
static size_t spare_count;

static struct hook_cost costs[THREAD_SLOTS], earlier_costs[THREAD_SLOTS];
static uint32_t tids[THREAD_SLOTS];
static uint64_t last_reading_ns;

static void add_hot_function(struct tf_region *region)
{
    struct tf_hot *function = spare && spare_count
                                  ? &spare[--spare_count]
                                  : tf_table_alloc(sizeof *function, TF_NEED_REGION);
    if (!function) {
        if (!tf_image()->limits[TF_LIMIT_TABLES])
            tf_count_limit(TF_LIMIT_TABLES, 1);
        return;
    }
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    function->site.has_sleds = module && (module->hooks & TF_HOOKS_WITH_SLEDS);
    function->stored.unpatched = function->site.has_sleds;
    function->stored.region = function->site.region = tf_ref_of(region);
    tf_table_publish(&table->entries, function, &function->stored.next);
    region->throttle = tf_ref_of(function);
}

/* True if it found a new hot function. It has then missed that one's earlier paths. */
RACY static bool add_up(const struct tf_thread *thread, uint64_t noticeable, struct hook_cost *cost)
{
    bool found = false;
    TF_FOR_EACH (struct tf_path, path, thread->paths) {
        struct tf_region *region = tf_at(path->region);
        if (!region)
            continue;
        uint64_t calls = path->calls;
        double ns = (double)calls * tf_call_ns(table, region->class_);
        if (region->class_ != TF_CLASS_FUNCTION) {
            cost->others += ns;
            continue;
        }
        cost->functions += ns;
        if (!region->throttle && calls >= noticeable && region->address) {
            add_hot_function(region);
            found |= region->throttle != 0;
        }
        struct tf_hot *function = tf_at(region->throttle);
        if (function) {
            bool recursive = path->flags & TF_PATH_RECURSIVE;
            if (recursive)
                TF_STORE(function->site.recursive, true);
            function->now.calls += calls;
            function->now.ticks += recursive ? 0 : path->inclusive;
            function->now.own_ticks += path->exclusive;
        }
    }
    return found;
}

static struct thread_times times_of(uint32_t tid)
{
    return (struct thread_times){tf_cpu_ns_of_thread((int)tid), tf_run_queue_wait_ns(tid)};
}

/* On a shared core the program's time is not the wall clock's. The kernel counts a run-queue wait
 * when it is over, which may be several readings after it began: what does not fit is carried on.
 */
static void add_time(struct tf_usage *usage, uint32_t tid)
{
    uint64_t now = tf_monotonic_ns(), elapsed = now - last_reading_ns;
    last_reading_ns = now;
    struct thread_times times = times_of(busiest_tid);
    uint64_t cpu = times.cpu ? times.cpu - last_times.cpu : elapsed;
    carried += times.waited - MIN(times.waited, last_times.waited);
    last_times = times;
    if (tid && tid != busiest_tid)
        last_times = times_of(busiest_tid = tid);

    uint64_t idle = cpu < elapsed ? MIN(elapsed - cpu, carried) : 0;
    carried -= idle;
    table->waited_ns += idle;
    usage->time += (double)(elapsed - idle);
    usage->cpu += (double)cpu;
}

void tf_usage_init(struct tf_throttle_table *shared, uint64_t calls)
{
    table = shared;
    enough_calls = calls;
    spare_count = calls == UINT64_MAX ? 0 : tf_image()->tables_size / 32 / sizeof *spare;
    spare_count = MIN(spare_count, 4096);
    spare = tf_table_alloc(spare_count * sizeof *spare, TF_NEED_VITAL);
    last_times = times_of(busiest_tid = (uint32_t)tf_tid());
    last_reading_ns = tf_monotonic_ns();
}

static bool add_up_threads(uint64_t noticeable, unsigned slot_count)
{
    TF_FOR_EACH_HOT (function, table)
        function->now = (struct tf_call_totals){0, 0, 0};
    for (unsigned slot = 0; slot < slot_count; slot++)
        costs[slot] = (struct hook_cost){0, 0};
    bool found = false;
    TF_FOR_EACH (struct tf_thread, thread, tf_image()->threads) {
        unsigned slot = thread->index % THREAD_SLOTS;
        if (thread->kind == TF_THREAD_PROGRAM && slot < slot_count) {
            found |= add_up(thread, noticeable, &costs[slot]);
            tids[slot] = TF_LOAD(thread->tid);
        }
    }
    return found;
}

void tf_usage_update(struct tf_usage *usage)
{
    double calls = usage->time * NOTICEABLE * 1000 / table->call_ps;
    uint64_t noticeable = (uint64_t)MAX(calls, FEWEST_CALLS);
    if (enough_calls && (enough_calls < noticeable || enough_calls == UINT64_MAX))
        noticeable = enough_calls;

    unsigned slot_count = TF_LOAD(tf_image()->thread_count);
    slot_count = MIN(slot_count, THREAD_SLOTS);
    if (add_up_threads(noticeable, slot_count))
        add_up_threads(UINT64_MAX, slot_count);

    struct hook_cost most = {0, 0};
    uint32_t busiest = 0;
    for (unsigned slot = 0; slot < slot_count; slot++) {
        struct hook_cost added = {costs[slot].functions - earlier_costs[slot].functions,
                                  costs[slot].others - earlier_costs[slot].others};
        earlier_costs[slot] = costs[slot];
        usage->all_threads_function_cost += added.functions;
        if (added.functions + added.others > most.functions + most.others) {
            most = added;
            busiest = tids[slot];
        }
    }
    usage->function_cost += most.functions;
    usage->other_cost += most.others;
    add_time(usage, busiest);
}
