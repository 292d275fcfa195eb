#include "analysis/waits/mpi_time.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/machine.h"
#include "analysis/windows.h"
#include "read/archive/matcher.h"

/* Windows may show this much less time than there is by chance. More is rare long waits. */
#define MOST_MISSED 1.5

struct tf_mpi_use *tf_mpi_use_of(struct tf_mpi_times *times, uint32_t rank, uint32_t function)
{
    uint32_t index = tf_map_get(&times->index, tf_pair(rank, function));
    if (index != TF_NONE)
        return &times->uses.at[index];
    tf_map_put(&times->index, tf_pair(rank, function), (uint32_t)times->uses.count);
    struct tf_mpi_use *use = TF_APPEND(times->uses);
    *use = (struct tf_mpi_use){.rank = rank, .function = function, .shortest = INFINITY};
    return use;
}

const struct tf_mpi_use *tf_mpi_use_at(const struct tf_mpi_times *times, uint32_t rank,
                                       uint32_t function)
{
    uint32_t index = tf_map_get(&times->index, tf_pair(rank, function));
    return index == TF_NONE ? NULL : &times->uses.at[index];
}

double tf_operations_of(const struct tf_mpi_use *use)
{
    if (use->operations <= 0 || use->seen_calls <= 0)
        return use->operations > 0 ? use->calls : 0;
    return use->operations * fmin(use->calls / use->seen_calls, MOST_MISSED);
}

/* Where no partner is known, a rank may have waited in all its calls. Some rank has not, unless it
 * is one of those that are missing. */
static void share_the_shortest(struct tf_mpi_times *times, const struct tf_profile *profile)
{
    double *least = tf_allocate(profile->functions.count, sizeof *least);
    bool has_all = tf_ranks_present(profile) == profile->ranks.count;
    for (size_t i = 0; has_all && i < profile->functions.count; i++)
        least[i] = INFINITY;
    TF_EACH (use, times->uses)
        least[use->function] = fmin(least[use->function], use->shortest);
    TF_EACH (use, times->uses)
        if (use->operations <= 0)
            use->shortest = least[use->function];
    free(least);
}

void tf_mpi_times_add_profile(struct tf_mpi_times *times, const struct tf_profile *profile)
{
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            TF_EACH (path, thread->paths) {
                const struct tf_profile_function *function = &profile->functions.at[path->function];
                if (function->activity != TF_ACTIVITY_MPI || function->is_setup || !thread->counts)
                    continue;
                struct tf_mpi_use *use =
                    tf_mpi_use_of(times, (uint32_t)(rank - profile->ranks.at), path->function);
                use->time += (double)path->exclusive;
                use->calls += (double)path->calls;
            }
    share_the_shortest(times, profile);
}

void tf_mpi_times_free(struct tf_mpi_times *times)
{
    free(times->uses.at);
    tf_map_free(&times->index);
}

static enum tf_wait_kind usual_wait(const struct tf_profile_function *function)
{
    if (function->class_ == TF_CLASS_MPI_COLLECTIVE)
        return TF_WAIT_COLLECTIVE;
    return strcasestr(function->name, "send") && !strstr(function->name, "recv")
               ? TF_WAIT_LATE_RECEIVER
               : TF_WAIT_LATE_SENDER;
}

struct tf_mpi_split tf_split_mpi_time(const struct tf_mpi_times *times,
                                      const struct tf_profile *profile,
                                      const struct tf_mpi_use *use)
{
    const struct tf_profile_function *function = &profile->functions.at[use->function];
    bool polls = tf_is_poll(function->name);
    if (tf_is_mpi_file_call(function))
        return (struct tf_mpi_split){.files = use->time};
    if (function->class_ == TF_CLASS_MPI_OTHER && !use->has_records && !polls)
        return (struct tf_mpi_split){.other = use->time};
    double waited = 0;
    for (unsigned kind = 0; kind < TF_WAIT_KIND_N; kind++)
        waited += use->waited[kind];
    double scale = fmin(use->time / fmax(use->seen, 1), times->is_exact ? 1 : MOST_MISSED);
    double least = polls || isinf(use->shortest) ? 0 : use->shortest * use->calls;
    double transfer = fmax(scale * (use->seen - waited), fmin(least, use->time - scale * waited));
    struct tf_mpi_split split = {.transfer = fmax(0, fmin(transfer, use->time))};
    for (unsigned kind = 0; kind < TF_WAIT_KIND_N; kind++)
        split.waiting[kind] =
            (use->time - split.transfer) *
            (waited > 0 ? use->waited[kind] / waited : kind == usual_wait(function));
    return split;
}
