#include "monitor/throttle/usage.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "base/run_queue.h"
#include "monitor/cost/watch.h"
#include "monitor/throttle/hot.h"
#include "process/timed.h"
#include "record/core/thread.h"

/* Threads whose indexes differ by this count as one. */
#define THREAD_SLOTS 1024U

/* A path that has cost less than this share of the run so far is not worth an entry. */
#define NOTICEABLE 5e-6
#define FEWEST_CALLS 256U

/* Totals are read while their threads add to them. One that is a call behind does no harm. */
#define RACY __attribute__((no_sanitize("thread")))

/* See guess_waiting. */
#define WAIT_PER_PREEMPTION_NS 50000000U
#define MOST_ADVANCE_NS 200000000U

struct thread_times {
    uint64_t cpu, waited; /* 0 if unknown */
};

struct process_times {
    uint64_t cpu, preemptions;
};

/* The busiest thread, as of the latest reading in which any thread had recorded something. */
static uint32_t busiest_tid;
static struct thread_times last_times;
static struct process_times last_process_times;
static uint64_t carried; /* run-queue wait that is yet to be taken off the time */

static struct tf_throttle_table *table;
static uint64_t enough_calls;

/* Set aside at the start: a program with many functions fills the tables before it gets hot. */
static struct tf_hot *spare;
static size_t spare_count;

/* Since the start: at this reading and at the one before. And their difference. */
static struct tf_hook_cost costs[THREAD_SLOTS], earlier_costs[THREAD_SLOTS], added[THREAD_SLOTS];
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
RACY static bool add_up(const struct tf_thread *thread, uint64_t noticeable,
                        struct tf_hook_cost *cost)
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

/* Threads that have ended are included. */
static struct process_times times_of_process(void)
{
    struct rusage used = {0};
    TF_SYSCALL(SYS_getrusage, RUSAGE_SELF, &used);
    uint64_t seconds = (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec);
    uint64_t microseconds = (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    return (struct process_times){seconds * TF_SECOND + microseconds * 1000,
                                  (uint64_t)used.ru_nivcsw};
}

/* What the process has used since the last call. */
static struct process_times take_process_times(void)
{
    struct process_times before = last_process_times, now = times_of_process();
    if (now.cpu < before.cpu)
        return (struct process_times){0, 0};
    last_process_times = now;
    if (tf_cost_table())
        tf_cost_table()->cpu_ns += now.cpu - before.cpu;
    return (struct process_times){now.cpu - before.cpu, now.preemptions - before.preemptions};
}

/* How much waiting for a core there are signs of, since the last call. A preemption shows that
 * cores are short. And threads that the first one starts or wakes wait at least as it does. */
static uint64_t guess_waiting(uint64_t preemptions)
{
    static uint64_t first_waited;
    uint64_t before = first_waited;
    first_waited = MAX(tf_run_queue_wait_ns(tf_image()->pid), before);
    return preemptions * WAIT_PER_PREEMPTION_NS + 2 * (first_waited - before);
}

/* On a shared core the program's time is not the wall clock's. The kernel counts a run-queue wait
 * when it is over, which may be several readings after it began: what does not fit is carried on.
 *
 * It tells nothing of a thread that has ended, and we have not asked about one that `is_new`. Then
 * the time in which no thread ran is a wait, as far as there are signs of that. */
static void add_time(struct tf_usage *usage, uint32_t tid, bool is_new)
{
    uint64_t now = tf_monotonic_ns(), elapsed = now - last_reading_ns;
    last_reading_ns = now;
    struct process_times process = take_process_times();
    struct thread_times times = times_of(busiest_tid);
    bool is_unknown = !times.cpu || (is_new && tid != busiest_tid);
    uint64_t cpu = is_unknown ? MIN(elapsed, process.cpu) : times.cpu - last_times.cpu;
    if (is_unknown)
        carried =
            MIN(carried + guess_waiting(process.preemptions), elapsed - cpu + MOST_ADVANCE_NS);
    else
        carried += times.waited - MIN(times.waited, last_times.waited);
    /* The thread that was the busiest may not have run at all, and rates are divided by this. */
    usage->cpu += (double)(tid && tid != busiest_tid ? MIN(elapsed, process.cpu) : cpu);
    last_times = times;
    if (!tid && !times.cpu)
        tid = tf_image()->pid;
    if (tid && tid != busiest_tid)
        last_times = times_of(busiest_tid = tid);

    uint64_t idle = cpu < elapsed ? MIN(elapsed - cpu, carried) : 0;
    carried -= idle;
    table->waited_ns += idle;
    usage->time += (double)(elapsed - idle);
}

void tf_usage_init(struct tf_throttle_table *shared, uint64_t calls)
{
    table = shared;
    enough_calls = calls;
    spare_count = calls == UINT64_MAX ? 0 : tf_image()->tables_size / 32 / sizeof *spare;
    spare_count = MIN(spare_count, 4096);
    spare = tf_table_alloc(spare_count * sizeof *spare, TF_NEED_VITAL);
    last_times = times_of(busiest_tid = (uint32_t)tf_tid());
    last_process_times = times_of_process();
    last_reading_ns = tf_monotonic_ns();
    uint64_t start_up = last_reading_ns - tf_image()->clock.start.monotonic_ns;
    table->waited_ns = start_up - MIN(start_up, last_times.cpu);
}

RACY static bool add_up_threads(uint64_t noticeable, unsigned slot_count)
{
    TF_FOR_EACH_HOT (function, table)
        function->now = (struct tf_call_totals){0, 0, 0};
    for (unsigned slot = 0; slot < slot_count; slot++)
        costs[slot] = (struct tf_hook_cost){0};
    bool found = false;
    uint64_t cut_calls = 0, idle_polls = 0;
    TF_FOR_EACH (struct tf_thread, thread, tf_image()->threads) {
        unsigned slot = thread->index % THREAD_SLOTS;
        if (thread->kind != TF_THREAD_PROGRAM || slot >= slot_count)
            continue;
        found |= add_up(thread, noticeable, &costs[slot]);
        uint64_t cut = tf_state_of(thread)->cut_calls;
        costs[slot].others += (double)cut * tf_cut_call_ns(table);
        costs[slot].tid = TF_LOAD(thread->tid);
        cut_calls += cut;
        idle_polls += tf_state_of(thread)->idle_polls;
    }
    struct tf_cost_table *cost_table = tf_cost_table();
    if (cost_table) {
        cost_table->cut_calls = cut_calls;
        cost_table->idle_polls = idle_polls;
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

    struct tf_hook_cost most = {0};
    bool is_new = false;
    for (unsigned slot = 0; slot < slot_count; slot++) {
        struct tf_hook_cost now = costs[slot], before = earlier_costs[slot];
        earlier_costs[slot] = now;
        added[slot] = (struct tf_hook_cost){now.functions - before.functions,
                                            now.others - before.others, now.tid};
        usage->all_threads_function_cost += added[slot].functions;
        if (tf_hook_ns(added[slot]) > tf_hook_ns(most)) {
            most = added[slot];
            is_new = now.tid != before.tid;
        }
    }
    usage->function_cost += most.functions;
    usage->other_cost += most.others;
    add_time(usage, most.tid, is_new);
    tf_watch_update(added, slot_count, most, usage->time);
}
