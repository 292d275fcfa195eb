#include "flush/job/efficiency.h"

#include <math.h>
#include <string.h>

static double total(const double time[TF_ACTIVITY_N])
{
    double sum = 0;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        sum += time[activity];
    return sum;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? fmax(0, fmin(1, part / whole)) : 1;
}

bool tf_is_mpi_setup(const char *region_name)
{
    return strcmp(region_name, "MPI_Init") == 0 || strcmp(region_name, "MPI_Init_thread") == 0 ||
           strcmp(region_name, "MPI_Finalize") == 0;
}

static double all_outside_mpi(const struct tf_cpu_time *time)
{
    return time->useful + time->idle + time->imbalance + time->scheduling;
}

struct tf_cpu_time tf_cpu_time_of(const struct tf_rank_time *rank)
{
    const double *first = rank->main, *workers = rank->workers;
    double count = rank->worker_count, elapsed = total(first);
    /* At the edge of a stretch of time, the workers can have more of it than the main thread. */
    if (count > 0)
        elapsed = fmax(elapsed, total(workers) / count);
    double workers_idle = fmax(0, count * elapsed - total(workers));
    struct tf_cpu_time time = {
        .ranks = 1,
        .cpus = 1 + count,
        .useful = first[TF_ACTIVITY_USEFUL] + workers[TF_ACTIVITY_USEFUL],
        .idle = elapsed - total(first) + fmax(0, workers_idle - count * first[TF_ACTIVITY_MPI]),
        .imbalance = first[TF_ACTIVITY_OPENMP_WAIT] + workers[TF_ACTIVITY_OPENMP_WAIT],
        .scheduling = first[TF_ACTIVITY_OPENMP_RUNTIME] + workers[TF_ACTIVITY_OPENMP_RUNTIME],
        .elapsed = elapsed,
    };
    time.rank_outside_mpi = tf_outside_mpi(&time);
    return time;
}

void tf_cpu_time_merge(struct tf_cpu_time *into, const struct tf_cpu_time *other)
{
    into->ranks += other->ranks;
    into->cpus += other->cpus;
    into->useful += other->useful;
    into->idle += other->idle;
    into->imbalance += other->imbalance;
    into->scheduling += other->scheduling;
    into->elapsed = fmax(into->elapsed, other->elapsed);
    into->rank_outside_mpi = fmax(into->rank_outside_mpi, other->rank_outside_mpi);
}

double tf_outside_mpi(const struct tf_cpu_time *time)
{
    return time->cpus > 0 ? all_outside_mpi(time) / time->cpus : 0;
}

struct tf_efficiency tf_efficiency_of(const struct tf_cpu_time *time, double node_outside_mpi)
{
    double outside = all_outside_mpi(time), with_idle = time->useful + time->idle;
    double application = tf_outside_mpi(time);
    double node = node_outside_mpi > 0 ? node_outside_mpi : application;
    return (struct tf_efficiency){
        .parallel = ratio(time->useful, time->cpus * time->elapsed),
        .mpi_parallel = ratio(application, time->elapsed),
        .mpi_communication = ratio(time->rank_outside_mpi, time->elapsed),
        .mpi_load_balance = ratio(application, time->rank_outside_mpi),
        .mpi_in_node = ratio(node, time->rank_outside_mpi),
        .mpi_between_nodes = ratio(application, node),
        .openmp_parallel = ratio(time->useful, outside),
        .openmp_serialisation = ratio(time->useful, with_idle),
        .openmp_load_balance = ratio(with_idle, with_idle + time->imbalance),
        .openmp_scheduling = ratio(with_idle + time->imbalance, outside),
    };
}
