/* The summary's POP efficiencies, for the whole run. */
#include "flush/job/efficiency.h"
#include "flush/json/json.h"
#include "flush/state/part.h"

static void combine(void *into, const void *from)
{
    tf_cpu_time_merge(into, from);
}

static void gather(struct tf_flush *flush, void *state)
{
    struct tf_cpu_time *sum = state;
    struct tf_rank_time time = {.main[TF_ACTIVITY_USEFUL] = (double)flush->locations[0].outside_ns};
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_location *location = &flush->locations[i];
        if (i && !location->uses_openmp && !location->activity_ns[TF_ACTIVITY_MPI])
            continue;
        time.worker_count += i > 0;
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            (i ? time.workers : time.main)[activity] += (double)location->activity_ns[activity];
    }
    if (!flush->missing)
        *sum = tf_cpu_time_of(&time);
    tf_tree_reduce(&flush->tree, sum, sizeof *sum, combine);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)flush, (void)index;
    if (place != TF_IN_SUMMARY)
        return;
    struct tf_efficiency efficiency = tf_efficiency_of(state, 0);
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

const struct tf_flush_part tf_efficiency_flush_part = {
    .state_size = sizeof(struct tf_cpu_time),
    .gather = gather,
    .add_json = add_json,
};
