/* What tracing cost: the summary's field, and the closing line. */
#include <stdlib.h>
#include <time.h>

#include "flush/job/clock.h"
#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/throttle.h"

/* A smaller share, apart from start-up and writing, is not worth a closing line. */
#define NOTABLE 0.005

/* Sleds that are unpatched add up to a cycle to a call, or hide behind its work. This share of a
 * recorded call is about half a cycle. */
#define UNPATCHED_SHARE (1.0 / 320)

/* The calls of throttled functions are estimates. Whatever those say, a call takes long enough that
 * its sleds, or its muted hooks, are no more than this share of the run. */
#define MOST_IN_SLEDS 0.1
#define MOST_IN_MUTED_HOOKS 0.9

/* By how much the run was longer, in nanoseconds, on the rank where that is the largest share. */
struct overhead {
    double own; /* the time that the program would have taken */
    double running, unremovable;
    double set_up, writing;
    double budget;
    uint64_t call_ps;
    bool measured;
    bool throttled, lower_bound; /* on any rank */
};

struct part {
    struct overhead most;
    uint64_t stop_cpu_ns; /* not 0 if this flush is the end of the run, and so can time itself */
};

/* What hooks cost, going by the counts, in nanoseconds. */
struct counted {
    double all, functions;
    double busiest, busiest_functions; /* the same on one thread */
};

/* What throttled functions have cost since, on all threads. */
struct throttled_cost {
    double muted, unpatched;
    bool any;
};

struct run_extent {
    double length;  /* of the run, had it had its cores to itself */
    double threads; /* how many ran at a time, on average; at least 1 */
    double cores;   /* how many could */
};

static struct counted count_calls(struct tf_flush *flush, const struct tf_throttle_table *table)
{
    struct counted ns = {0};
    for (uint32_t i = 0; i < flush->location_count; i++) {
        if (flush->locations[i].kind != TF_THREAD_PROGRAM)
            continue;
        double thread = 0, functions = 0;
        struct tf_paths paths;
        tf_paths_open(&paths, flush, &flush->locations[i]);
        for (uint32_t j = 0; j < paths.count; j++) {
            struct tf_path_totals path = tf_paths_get(&paths, j);
            double cost = (double)path.calls * tf_call_ns(table, path.region->class_);
            thread += cost;
            functions += path.region->class_ == TF_CLASS_FUNCTION ? cost : 0;
        }
        tf_paths_close(&paths);
        ns.all += thread;
        ns.functions += functions;
        ns.busiest_functions = thread > ns.busiest ? functions : ns.busiest_functions;
        ns.busiest = MAX(ns.busiest, thread);
    }
    return ns;
}

static struct throttled_cost count_throttled(struct tf_flush *flush,
                                             const struct tf_throttle_table *table, double time)
{
    struct throttled_cost ns = {0};
    struct tf_list entries = TF_LIST(flush, table->entries, struct tf_throttle);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct tf_throttle *entry =
            TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_throttle);
        ns.any |= entry->period_count != 0;
        if (entry->unpatched)
            ns.unpatched += (double)entry->missed_calls * UNPATCHED_SHARE * table->call_ps / 1000;
        else
            ns.muted += (double)entry->missed_calls * table->muted_ps / 1000;
    }
    free(entries.refs);
    ns.unpatched = MIN(ns.unpatched, MOST_IN_SLEDS * time);
    ns.muted = MIN(ns.muted, MOST_IN_MUTED_HOOKS * time);
    return ns;
}

/* A wait for a core is no part of the run, unless the process's own threads had them all. */
static struct run_extent extent_of(const struct tf_flush *flush,
                                   const struct tf_throttle_table *table,
                                   const struct tf_cost_table *cost)
{
    double wall = (double)tf_duration_ns(&flush->time, flush->time.end - flush->time.start);
    double cpu = (double)(cost->cpu_ns + cost->set_up_ns);
    double least = cost->cpus ? MIN(cpu / cost->cpus, wall) : 0;
    double length = MAX(MAX(wall - (double)table->waited_ns, least), 1);
    double threads = MAX(cpu / length, 1);
    return (struct run_extent){length, threads,
                               cost->cpus ? MAX(cost->cpus, threads) : TF_MAX_THREADS};
}

/* What hooks cost in `time`, if the counts say `counted`. What the watch has found beyond the
 * counts is extended to the unwatched rest, by the counts or by the time, whichever gives less. */
static double corrected(const struct tf_cost_table *cost, double counted, double time)
{
    if (!cost->watched_ns)
        return counted;
    double scale = time / (double)cost->watched_ns;
    if (cost->counted_ns)
        scale = MIN(scale, counted / (double)cost->counted_ns);
    return MAX(counted + scale * ((double)cost->measured_ns - (double)cost->counted_ns), 0);
}

static double guess_writing(const struct tf_flush *flush, const struct tf_throttle_table *table)
{
    double kept = 0;
    for (uint32_t i = 0; i < flush->region_use_count; i++)
        kept += (double)flush->region_uses[i].kept;
    return kept * TF_FLUSH_COST_FACTOR * table->call_ps / 1000;
}

/* By how much the hooks made the run longer, and the part of that which unpatching would remove. */
struct hooks_cost {
    double all, removable;
};

/* The run takes as much longer as its busiest thread does, or as its cores do if there are too
 * few. Threads that run one after another share a location, and so count as one. */
static struct hooks_cost cost_of_hooks(const struct tf_throttle_table *table,
                                       const struct tf_cost_table *cost, struct run_extent run,
                                       struct counted ns, double muted)
{
    double more = (double)cost->cut_calls * tf_cut_call_ns(table) + (cost->watched_ns ? 0 : muted);
    ns.busiest += ns.all > 0 ? more * ns.busiest / ns.all : 0;
    ns.all += more;
    double all = MAX(corrected(cost, ns.busiest, run.length),
                     corrected(cost, ns.all, run.length * run.threads) / run.cores);
    if (ns.all <= 0)
        return (struct hooks_cost){all, 0};

    /* All that the watch has found beyond the counts may be in muted functions. */
    double counted = MAX(ns.busiest, ns.all / run.cores);
    double of_functions = MAX(ns.functions / run.cores, ns.busiest_functions) / counted;
    double removable = (cost->has_muted ? MIN(counted, all) : all) * of_functions;
    /* A thread that only waits is no later for its hooks. */
    double idle = (double)cost->idle_polls * tf_call_ns(table, TF_CLASS_MPI_P2P);
    if (idle > 0)
        all -= (all - removable) * idle / MAX(ns.all - ns.functions, idle);
    return (struct hooks_cost){MAX(all, removable), removable};
}

static struct overhead estimate(struct tf_flush *flush, const struct tf_throttle_table *table,
                                const struct tf_cost_table *cost)
{
    struct run_extent run = extent_of(flush, table, cost);
    struct counted calls = count_calls(flush, table);
    struct throttled_cost throttled = count_throttled(flush, table, run.length * run.threads);
    struct hooks_cost hooks = cost_of_hooks(table, cost, run, calls, throttled.muted);
    double timed = (double)cost->timed_ns / run.threads, set_up = (double)cost->set_up_ns;
    double running =
        hooks.all + timed + throttled.unpatched / run.threads + (double)table->upkeep_ns;
    return (struct overhead){.own = tf_own_time(run.length, running + set_up),
                             .running = running,
                             .unremovable = hooks.all - hooks.removable + timed,
                             .set_up = set_up,
                             .budget = (double)table->budget_ppm / 1e6,
                             .call_ps = table->call_ps,
                             .measured = cost->watched_ns != 0,
                             .throttled = throttled.any,
                             .lower_bound = cost->has_muted ||
                                            (flush->image.header.hooks >> TF_HOOK_INSTRUMENT & 1)};
}

static double share_of(const struct overhead *overhead, double ns)
{
    return overhead->own > 0 ? ns / overhead->own : 0;
}

static double all_of(const struct overhead *overhead)
{
    return share_of(overhead, overhead->running + overhead->set_up + overhead->writing);
}

static void combine_overhead(void *into, const void *from)
{
    struct overhead *most = into, before = *most;
    const struct overhead *other = from;
    if (all_of(other) > all_of(most))
        *most = *other;
    most->throttled = before.throttled || other->throttled;
    most->lower_bound = before.lower_bound || other->lower_bound;
}

static void gather(struct tf_flush *flush, void *data)
{
    static const struct tf_cost_table unknown;
    struct part *part = data;
    const tf_ref *sections = flush->image.header.sections;
    const struct tf_throttle_table *table =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_THROTTLE], struct tf_throttle_table);
    const struct tf_cost_table *cost =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_COST], struct tf_cost_table);
    if (table) {
        part->most = estimate(flush, table, cost ? cost : &unknown);
        part->stop_cpu_ns = cost && flush->request->live ? cost->stop_cpu_ns : 0;
        part->most.writing = part->stop_cpu_ns ? 0 : guess_writing(flush, table);
    }
    tf_tree_reduce(&flush->tree, &part->most, sizeof part->most, combine_overhead);
}

/* Rank 0 speaks for all: they go through the flush in step, and it is nearly over. */
static void time_writing(struct part *part)
{
    struct timespec cpu;
    if (part->stop_cpu_ns && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) == 0)
        part->most.writing =
            MAX((double)cpu.tv_sec * 1e9 + (double)cpu.tv_nsec - (double)part->stop_cpu_ns, 0);
}

static void add_json(struct tf_flush *flush, void *data, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)flush, (void)index;
    if (place != TF_IN_SUMMARY)
        return;
    time_writing(data);
    const struct overhead *overhead = &((const struct part *)data)->most;
    tf_json_open(json, "overhead", '{');
    tf_json_real(json, "budget", overhead->budget);
    tf_json_real(json, "estimated", all_of(overhead));
    tf_json_real(json, "unremovable", share_of(overhead, overhead->unremovable));
    tf_json_real(json, "call_ns", (double)overhead->call_ps / 1000);
    tf_json_real(json, "running", share_of(overhead, overhead->running));
    tf_json_uint(json, "fixed_ns", (uint64_t)MIN(overhead->set_up + overhead->writing, 1e18));
    tf_json_bool(json, "measured", overhead->measured);
    tf_json_bool(json, "lower_bound", overhead->lower_bound);
    tf_json_close(json, '}');
}

static void say(const struct tf_flush *flush, void *data)
{
    const struct overhead *overhead = &((const struct part *)data)->most;
    double all = all_of(overhead), running = share_of(overhead, overhead->running);
    double unremovable = share_of(overhead, overhead->unremovable);
    if (flush->job.end_ns - flush->job.start_ns < 1000000000)
        return;
    if (overhead->lower_bound)
        tf_flush_say("tracing cost at least %.1f %%: no run can measure how -finstrument-functions "
                     "hinders the optimiser; on x86-64, rebuilding with the default hooks of "
                     "'tracefit cc' removes that cost",
                     100 * all);
    else if (overhead->budget > 0 && unremovable > overhead->budget)
        tf_flush_say("tracing cost about %.1f %%, %.1f %% of it in hooks that cannot be unpatched",
                     100 * all, 100 * unremovable);
    else if (running >= NOTABLE && all - running >= running)
        tf_flush_say("tracing cost about %.1f %%, %.1f %% of it to start and to write the trace",
                     100 * all, 100 * (all - running));
    else if (running >= NOTABLE || overhead->throttled)
        tf_flush_say("tracing cost about %.1f %%", 100 * all);
}

const struct tf_flush_part tf_overhead_flush_part = {
    .state_size = sizeof(struct part),
    .gather = gather,
    .add_json = add_json,
    .say = say,
};
