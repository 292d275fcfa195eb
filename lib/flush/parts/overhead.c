/* What tracing cost. */
#include <stdlib.h>

#include "flush/job/clock.h"
#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/throttle.h"

/* Shares of the time that the program would have taken, on the rank where they are largest. */
struct overhead {
    double all, unremovable, budget;
    uint64_t call_ps;
    bool throttled; /* on any rank */
};

/* Of one thread, in nanoseconds. */
struct thread_cost {
    double all, functions;
};

static struct thread_cost cost_of_thread(struct tf_flush *flush,
                                         const struct tf_throttle_table *table,
                                         const struct tf_location *location)
{
    struct thread_cost ns = {0};
    struct tf_paths paths;
    tf_paths_open(&paths, flush, location);
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        double cost = (double)path.calls * tf_call_ns(table, path.region->class_);
        ns.all += cost;
        ns.functions += path.region->class_ == TF_CLASS_FUNCTION ? cost : 0;
    }
    tf_paths_close(&paths);
    return ns;
}

/* The run takes as much longer as its busiest thread does. */
static struct overhead estimate(struct tf_flush *flush, const struct tf_throttle_table *table)
{
    bool throttled = false;
    double muted_ns = 0; /* in the hooks of functions that can be muted but not unpatched */
    struct tf_list entries = TF_LIST(flush, table->entries, struct tf_throttle);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct tf_throttle *entry =
            TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_throttle);
        throttled |= entry->period_count != 0;
        if (!entry->unpatched)
            muted_ns += (double)entry->missed_calls * table->muted_ps / 1000;
    }
    free(entries.refs);

    struct thread_cost most = {0};
    double functions_on_all_threads = 0;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        if (flush->locations[i].kind != TF_THREAD_PROGRAM)
            continue;
        struct thread_cost ns = cost_of_thread(flush, table, &flush->locations[i]);
        functions_on_all_threads += ns.functions;
        if (ns.all > most.all)
            most = ns;
    }
    double muted = most.functions > 0 ? muted_ns * most.functions / functions_on_all_threads : 0;
    double cost = most.all + muted + (double)table->upkeep_ns, writing = 0;
    for (uint32_t i = 0; i < flush->region_use_count; i++)
        writing +=
            (double)flush->region_uses[i].kept * TF_FLUSH_COST_FACTOR * table->call_ps / 1000;
    double time = (double)tf_duration_ns(&flush->time, flush->time.end - flush->time.start) -
                  (double)table->waited_ns;
    double own = tf_own_time(MAX(time, 1), cost);
    return (struct overhead){(cost + writing) / own, (most.all - most.functions + muted) / own,
                             (double)table->budget_ppm / 1e6, table->call_ps, throttled};
}

static void combine_overhead(void *into, const void *from)
{
    struct overhead *most = into;
    const struct overhead *other = from;
    bool throttled = most->throttled || other->throttled;
    if (other->all > most->all)
        *most = *other;
    most->throttled = throttled;
}

static void gather(struct tf_flush *flush, void *data)
{
    struct overhead *overhead = data;
    const struct tf_throttle_table *table = TF_IMAGE_AT(
        &flush->image, flush->image.header.sections[TF_SECTION_THROTTLE], struct tf_throttle_table);
    if (table)
        *overhead = estimate(flush, table);
    tf_tree_reduce(&flush->tree, overhead, sizeof *overhead, combine_overhead);
}

static void add_json(struct tf_flush *flush, void *data, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)flush, (void)index;
    const struct overhead *overhead = data;
    if (place != TF_IN_SUMMARY)
        return;
    tf_json_open(json, "overhead", '{');
    tf_json_real(json, "budget", overhead->budget);
    tf_json_real(json, "estimated", overhead->all);
    tf_json_real(json, "unremovable", overhead->unremovable);
    tf_json_real(json, "call_ns", (double)overhead->call_ps / 1000);
    tf_json_close(json, '}');
}

static void say(const struct tf_flush *flush, void *data)
{
    const struct overhead *overhead = data;
    /* In a shorter run, it is mostly the start-up. */
    if (flush->job.end_ns - flush->job.start_ns < 1000000000)
        return;
    if (overhead->budget > 0 && overhead->unremovable > overhead->budget)
        tf_flush_say("tracing cost about %.1f %%, %.1f %% of it in hooks that cannot be unpatched",
                     100 * overhead->all, 100 * overhead->unremovable);
    else if (overhead->throttled || overhead->all >= 0.005)
        tf_flush_say("tracing cost about %.1f %%", 100 * overhead->all);
}

const struct tf_flush_part tf_overhead_flush_part = {
    .state_size = sizeof(struct overhead),
    .gather = gather,
    .add_json = add_json,
    .say = say,
};
