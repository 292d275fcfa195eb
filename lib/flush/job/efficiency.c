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

struct tf_cpu_time tf_cpu_time_of(const struct tf_rank_time *rank)
{
    const double *first = rank->main, *workers = rank->workers;
    double elapsed = total(first), cpus = 1 + rank->worker_count;
    double idle = fmax(0, rank->worker_count * elapsed - total(workers));
    double idle_in_mpi = fmin(idle, rank->worker_count * first[TF_ACTIVITY_MPI]);
    double mpi = first[TF_ACTIVITY_MPI] + workers[TF_ACTIVITY_MPI];
    double outside_mpi = fmax(0, cpus * elapsed - mpi - idle_in_mpi);
    return (struct tf_cpu_time){
        .ranks = 1,
        .cpus = cpus,
        .useful = first[TF_ACTIVITY_USEFUL] + workers[TF_ACTIVITY_USEFUL],
        .imbalance = first[TF_ACTIVITY_OPENMP_WAIT] + workers[TF_ACTIVITY_OPENMP_WAIT],
        .scheduling = first[TF_ACTIVITY_OPENMP_RUNTIME] + workers[TF_ACTIVITY_OPENMP_RUNTIME],
        .workers_busy = total(workers),
        .outside_mpi = outside_mpi,
        .elapsed = elapsed,
        .rank_outside_mpi = outside_mpi / cpus,
    };
}

void tf_cpu_time_merge(struct tf_cpu_time *into, const struct tf_cpu_time *other)
{
    into->ranks += other->ranks;
    into->cpus += other->cpus;
    into->useful += other->useful;
    into->imbalance += other->imbalance;
    into->scheduling += other->scheduling;
    into->workers_busy += other->workers_busy;
    into->outside_mpi += other->outside_mpi;
    into->elapsed = fmax(into->elapsed, other->elapsed);
    into->rank_outside_mpi = fmax(into->rank_outside_mpi, other->rank_outside_mpi);
}

double tf_outside_mpi(const struct tf_cpu_time *time)
{
    return time->cpus > 0 ? time->outside_mpi / time->cpus : 0;
}

struct tf_efficiency tf_efficiency_of(const struct tf_cpu_time *time, double node_outside_mpi)
{
    double all = time->cpus * time->elapsed;
    double serial = fmax(0, (time->cpus - time->ranks) * time->elapsed - time->workers_busy);
    double active = all - serial - time->imbalance - time->scheduling;
    double application = tf_outside_mpi(time);
    double node = node_outside_mpi > 0 ? node_outside_mpi : application;
    return (struct tf_efficiency){
        .parallel = ratio(time->useful, all),
        .mpi_parallel = ratio(application, time->elapsed),
        .mpi_communication = ratio(time->rank_outside_mpi, time->elapsed),
        .mpi_load_balance = ratio(application, time->rank_outside_mpi),
        .mpi_in_node = ratio(node, time->rank_outside_mpi),
        .mpi_between_nodes = ratio(application, node),
        .openmp_parallel = ratio(active, all),
        .openmp_serialisation = ratio(active, active + serial),
        .openmp_load_balance = ratio(active + serial, active + serial + time->imbalance),
        .openmp_scheduling = ratio(all - time->scheduling, all),
    };
}
