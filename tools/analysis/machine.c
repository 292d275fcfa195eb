#include "analysis/machine.h"

#include <math.h>

#include "read/profile/rated.h"
#include "settings/text.h"

double tf_stolen_share(const struct tf_profile_machine *machine)
{
    return machine->stolen / fmax(1, machine->stolen + machine->busy);
}

/* A thread waits for a CPU only while it is not blocked, so the wait is divided as that time is. */
struct tf_taken_time tf_taken_in(const struct tf_profile_rank *rank,
                                 const struct tf_profile_interval *interval)
{
    const struct tf_profile_machine *machine = &rank->machine;
    double all = tf_sum_of(interval->all.main), useful = interval->all.main[TF_ACTIVITY_USEFUL];
    double working = useful * (machine->is_known ? machine->runnable_useful : 1);
    double polling = (all - useful) * (machine->is_known ? machine->runnable_waiting : 1);
    double wait = fmin(interval->run_queue_wait, all);
    double own =
        fmin(fmax(wait * working / fmax(1, working + polling), wait - (all - useful)), useful);
    double stolen = tf_stolen_share(machine);
    return (struct tf_taken_time){own + stolen * fmax(0, working - own),
                                  wait - own + stolen * fmax(0, polling - (wait - own))};
}

struct tf_taken_time tf_taken_between(const struct tf_profile_rank *rank, double from, double to)
{
    struct tf_taken_time sum = {0};
    TF_EACH (interval, rank->intervals) {
        double part = tf_overlap(&interval->rated, from, to);
        if (part <= 0)
            continue;
        const double *all = interval->all.main, *rated = interval->rated.main;
        double useful = all[TF_ACTIVITY_USEFUL], rated_useful = rated[TF_ACTIVITY_USEFUL];
        struct tf_taken_time taken = tf_taken_in(rank, interval);
        sum.useful += part * taken.useful * rated_useful / fmax(1, useful);
        sum.waiting += part * taken.waiting * (tf_sum_of(rated) - rated_useful) /
                       fmax(1, tf_sum_of(all) - useful);
    }
    return sum;
}

struct tf_taken_time tf_taken_from(const struct tf_profile_rank *rank)
{
    return tf_taken_between(rank, 0, INFINITY);
}

bool tf_is_mpi_file_call(const struct tf_profile_function *function)
{
    return function->activity == TF_ACTIVITY_MPI && tf_starts_with(function->name, "MPI_File_");
}

double tf_site_time(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                    const struct tf_profile_site *site)
{
    const struct tf_profile_machine *machine = &rank->machine;
    double time = 0;
    for (uint32_t i = 0; i < machine->slot_count; i++) {
        double start = machine->slots_from + i * machine->slot_length;
        struct tf_profile_span slot = {
            .start = start, .end = fmin(start + machine->slot_length, (double)profile->duration)};
        time += site->slots[i] *
                (profile->part.cuts_time
                     ? tf_overlap(&slot, (double)profile->part.from, (double)profile->part.to)
                     : 1);
    }
    return time;
}

struct tf_file_time tf_file_time_of(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank,
                                    const struct tf_profile_thread *thread)
{
    struct tf_file_time time = {0};
    TF_EACH (path, thread->paths)
        if (tf_is_mpi_file_call(&profile->functions.at[path->function]))
            time.mpi += (double)path->exclusive;
    TF_EACH (site, rank->machine.sites) {
        if (site->kind == TF_SITE_FILES && thread->index == 0)
            time.useful += tf_site_time(profile, rank, site);
        else if (site->kind == TF_SITE_WORKERS_FILES && thread->is_worker)
            time.useful += tf_site_time(profile, rank, site) / fmax(1, rank->workers);
    }
    time.useful = fmin(time.useful, thread->rated[TF_ACTIVITY_USEFUL]);
    return time;
}
