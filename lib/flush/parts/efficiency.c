/* The summary's POP efficiencies, and what the profile needs to give the same ones. */
#include "flush/job/efficiency.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/baseline.h"
#include "image/openmp.h"

/* In nanoseconds. Zeros if MPI_Init never returned, or the thread began after it. */
static struct tf_thread_baseline before_init(struct tf_flush *flush,
                                             const struct tf_location *location)
{
    struct tf_thread_baseline before = {0};
    uint64_t ref = flush->image.header.sections[TF_SECTION_BASELINE];
    const struct tf_baseline *baseline = TF_IMAGE_AT(&flush->image, ref, struct tf_baseline);
    if (!baseline || location->index >= baseline->count)
        return before;
    const struct tf_thread_baseline *ticks =
        TF_IMAGE_AT(&flush->image, ref + sizeof *baseline + location->index * sizeof before,
                    struct tf_thread_baseline);
    for (unsigned activity = 0; ticks && activity < TF_ACTIVITY_N; activity++)
        before.time[activity] = tf_duration_ns(&flush->time, ticks->time[activity]);
    before.parallel = ticks ? tf_duration_ns(&flush->time, ticks->parallel) : 0;
    return before;
}

/* Adds the time of a thread that is rated, and gives its sum. */
static double add_rated_time(struct tf_flush *flush, const struct tf_location *location,
                             double sums[TF_ACTIVITY_N])
{
    struct tf_thread_baseline before = before_init(flush, location);
    double all = 0;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
        uint64_t ns = location->activity_ns[activity];
        if (activity == TF_ACTIVITY_USEFUL && location->index == 0)
            ns += location->outside_ns;
        ns -= MIN(ns, before.time[activity]);
        sums[activity] += (double)ns;
        all += (double)ns;
    }
    return all;
}

static bool is_worker(struct tf_flush *flush, const struct tf_location *location)
{
    double unused[TF_ACTIVITY_N] = {0};
    return location->index > 0 && location->kind == TF_THREAD_PROGRAM &&
           (location->uses_openmp || location->activity_ns[TF_ACTIVITY_MPI]) &&
           !tf_is_openmp_helper(location->team_slot) &&
           add_rated_time(flush, location, unused) > TF_LEAST_WORKER_NS;
}

static void combine(void *into, const void *from)
{
    tf_cpu_time_merge(into, from);
}

static void gather(struct tf_flush *flush, void *state)
{
    struct tf_cpu_time *sum = state;
    struct tf_rank_time time = {0};
    add_rated_time(flush, &flush->locations[0], time.main);
    for (uint32_t i = 1; i < flush->location_count; i++) {
        if (!is_worker(flush, &flush->locations[i]))
            continue;
        time.worker_count++;
        add_rated_time(flush, &flush->locations[i], time.workers);
    }
    if (!flush->missing)
        *sum = tf_cpu_time_of(&time);
    tf_tree_reduce(&flush->tree, sum, sizeof *sum, combine);
}

static void write_efficiencies(struct tf_json *json, const struct tf_cpu_time *time)
{
    struct tf_efficiency efficiency = tf_efficiency_of(time, 0);
    tf_json_open(json, "efficiency", '{');
    tf_json_real(json, "parallel", efficiency.parallel);
    tf_json_real(json, "mpi_load_balance", efficiency.mpi_load_balance);
    tf_json_real(json, "mpi_communication", efficiency.mpi_communication);
    tf_json_real(json, "mpi_parallel", efficiency.mpi_parallel);
    tf_json_real(json, "openmp_parallel", efficiency.openmp_parallel);
    tf_json_real(json, "openmp_serialisation", efficiency.openmp_serialisation);
    tf_json_real(json, "openmp_load_balance", efficiency.openmp_load_balance);
    tf_json_real(json, "openmp_scheduling", efficiency.openmp_scheduling);
    tf_json_close(json, '}');
}

static void describe_thread(struct tf_flush *flush, struct tf_json *json,
                            const struct tf_location *location)
{
    if (location->kind != TF_THREAD_PROGRAM)
        return;
    tf_json_bool(json, "worker", is_worker(flush, location));
    if (!flush->image.header.sections[TF_SECTION_BASELINE])
        return;
    struct tf_thread_baseline before = before_init(flush, location);
    tf_json_open(json, "before_init_ns", '[');
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        tf_json_uint(json, NULL, before.time[activity]);
    tf_json_close(json, ']');
    tf_json_uint(json, "parallel_before_init_ns", before.parallel);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    if (place == TF_IN_SUMMARY)
        write_efficiencies(json, state);
    else if (place == TF_IN_PROFILE_THREAD)
        describe_thread(flush, json, &flush->locations[index]);
}

const struct tf_flush_part tf_efficiency_flush_part = {
    .state_size = sizeof(struct tf_cpu_time),
    .gather = gather,
    .add_json = add_json,
};
