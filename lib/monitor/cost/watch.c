#include "monitor/cost/watch.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/system.h"
#include "monitor/cost/ip_ring.h"
#include "patch/muted.h"
#include "process/module.h"
#include "process/timed.h"

/* There is one sample for this much time in hooks, and its interrupt takes up to some 10 us. */
#define COST_PER_SAMPLE_NS 4e5
#define SHORTEST_PERIOD_NS 5e5
#define LONGEST_PERIOD_NS 1e8
/* The rate falls with each so many samples in hooks, as they add less and less. */
#define PLENTY 2000

/* The counts are off by about a quarter, and so is the figure from this many samples in hooks. */
#define WORTH_OF_COUNTS 16

/* The counts are good enough for less than this share of the run. And less than this time is what
 * throttling lets any program spend at its start. */
#define LEAST_SHARE 0.008
#define LEAST_COST_NS 4e7
/* What muted functions are taken to cost until there are samples. */
#define MUTED_SHARE 0.1

/* The watch stays as it is for this long, however the threads take turns. */
#define SHORTEST_STAY_NS 2e7

/* The stall is a guess, and is believed up to this share of the time outside the hooks. */
#define MOST_STALL 0.25

static struct tf_cost_table *table;
static double stall_share;
static const struct tf_loaded *library, *clock_module;
static bool refused, finished;

static struct {
    struct tf_ip_ring ring;
    uint32_t tid;
    double period, since; /* the last is a time of the run */
    uint64_t cpu;         /* the thread's clock at the last reading */
} watch;

/* Of the watched threads, while they were watched. */
static struct {
    double cpu, samples, sampled; /* the last two: in hooks */
    struct tf_hook_cost counted;
} sums;

static double counted_in_all; /* on the busiest threads, watched or not */

static uint32_t count_cpus(void)
{
    uint64_t set[128] = {0};
    TF_SYSCALL(SYS_sched_getaffinity, 0, sizeof set, set);
    uint32_t count = 0;
    for (size_t i = 0; i < sizeof set / sizeof *set; i++)
        count += (uint32_t)__builtin_popcountll(set[i]);
    return count;
}

bool tf_watch_start(const struct tf_settings *settings)
{
    (void)settings;
    table = tf_table_alloc(sizeof *table, TF_NEED_VITAL);
    if (!table)
        return false;
    table->cpus = count_cpus();
    library = tf_loaded_at((uintptr_t)tf_watch_start);
    /* Without the TSC, hooks spend most of their time in the vDSO. */
    clock_module = tf_clock.tsc ? NULL : tf_loaded_at(getauxval(AT_SYSINFO_EHDR));
    TF_RELEASE(tf_image()->sections[TF_SECTION_COST], tf_ref_of(table));
    return true;
}

void tf_watch_set_stall(double share)
{
    stall_share = share;
}

static bool holds(const struct tf_loaded *loaded, uintptr_t address)
{
    return loaded && address >= loaded->module.low && address < loaded->module.high;
}

static bool is_ours(uintptr_t address)
{
    return holds(library, address) || holds(clock_module, address) || tf_is_wrapper(address);
}

/* Adds what the watch has seen since the last reading. False if its thread has ended. */
static bool add_to_sums(struct tf_hook_cost counted)
{
    double samples = tf_ip_ring_count(&watch.ring, is_ours);
    uint64_t cpu = tf_cpu_ns_of_thread((int)watch.tid);
    if (cpu <= watch.cpu)
        return cpu;
    sums.cpu += (double)(cpu - watch.cpu);
    watch.cpu = cpu;
    sums.samples += samples;
    sums.sampled += samples * watch.period;
    sums.counted.functions += counted.functions;
    sums.counted.others += counted.others;
    return true;
}

/* Weighs the samples against the counts, each by how sure it is. */
static void publish(void)
{
    double counted = tf_hook_ns(sums.counted), outside = MAX(sums.cpu - sums.sampled, 0);
    double stall = MIN(stall_share * sums.counted.functions, MOST_STALL * outside);
    double seen = MAX(sums.sampled + stall, 0);
    double samples = MAX(sums.samples, counted / watch.period);
    double weight = samples / (samples + WORTH_OF_COUNTS);
    table->watched_ns = (uint64_t)sums.cpu;
    table->counted_ns = (uint64_t)counted;
    table->measured_ns = (uint64_t)(counted + weight * (seen - counted));
}

/* 0 for no watch. */
static double best_period(double time)
{
    double cost = MAX(counted_in_all, (double)table->measured_ns), share = cost / time;
    if (table->has_muted && time > LEAST_COST_NS)
        share = MAX(share, sums.cpu < 10 * LEAST_COST_NS ? MUTED_SHARE : LEAST_SHARE);
    else if (share < LEAST_SHARE || cost < LEAST_COST_NS ||
             cost < WORTH_OF_COUNTS * COST_PER_SAMPLE_NS / share)
        return 0;
    double period = COST_PER_SAMPLE_NS / share * (1 + sums.samples / PLENTY);
    return MIN(MAX(period, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
}

static void move_watch(uint32_t tid, double period, double time)
{
    tf_ip_ring_close(&watch.ring);
    watch.since = time;
    if (period <= 0)
        return;
    long error = tf_ip_ring_open(&watch.ring, tid, (uint64_t)period);
    refused = error && error != -ESRCH;
    watch.tid = tid;
    watch.period = period;
    watch.cpu = tf_cpu_ns_of_thread((int)tid);
}

void tf_watch_update(const struct tf_hook_cost *threads, unsigned count,
                     struct tf_hook_cost busiest, double time)
{
    if (!table)
        return;
    table->has_muted = TF_LOAD(tf_has_muted);
    counted_in_all += tf_hook_ns(busiest);
    struct tf_hook_cost watched = {0};
    for (unsigned i = 0; i < count; i++)
        if (threads[i].tid == watch.tid)
            watched = threads[i];
    if (watch.ring.mapping) {
        if (add_to_sums(watched))
            publish();
        else
            tf_ip_ring_close(&watch.ring);
    }
    if (TF_LOAD(finished))
        tf_ip_ring_close(&watch.ring);
    if (TF_LOAD(finished) || refused || time < watch.since + SHORTEST_STAY_NS)
        return;

    double period = best_period(time);
    bool stays = watch.ring.mapping && tf_hook_ns(watched) >= tf_hook_ns(busiest) / 2;
    uint32_t tid = stays ? watch.tid : busiest.tid ? busiest.tid : tf_image()->pid;
    if (!stays || period > 2 * watch.period || period < watch.period / 2)
        move_watch(tid, period, time);
}

void tf_watch_finish(void)
{
    TF_STORE(finished, true);
    TF_STORE(table->stop_cpu_ns, tf_thread_cpu_ns());
}
