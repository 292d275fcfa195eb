#include "analysis/overview.h"

#include "analysis/windows.h"

/* Less is what rounding leaves. */
#define LEAST_RATED_SHARE 1e-6

/* A share would suggest that a longer run lost as much, so what does not grow is given as a time.
 */
static struct tf_phrase describe_cost(struct tf_summary_overhead cost)
{
    struct tf_phrase fixed = tf_time((double)cost.fixed_ns);
    if (cost.all <= 0)
        return tf_phrase("%s", "");
    if (cost.lower_bound)
        return tf_phrase("tracing cost at least %.1f %%", 100 * cost.all);
    if (!cost.fixed_ns || cost.all < 2 * cost.running)
        return tf_phrase("tracing cost about %.1f %%", 100 * cost.all);
    return tf_phrase(
        "tracing cost about %.1f %% while the program ran, and %s to start and to write the trace",
        100 * cost.running, fixed.text);
}

static struct tf_phrase describe_part(const struct tf_profile *profile, uint64_t ranks)
{
    const struct tf_profile_part *part = &profile->part;
    double length = tf_time_held(profile);
    struct tf_phrase when = tf_phrase(
        "%s to %s of %s", tf_moment((double)part->from, length / 10).text,
        tf_moment((double)part->to, length / 10).text, tf_time((double)profile->duration).text);
    struct tf_phrase who =
        tf_phrase("%s of %s", tf_count(ranks).text, tf_plural(profile->ranks.count, "rank").text);
    if (!tf_is_part(profile))
        return tf_phrase("%s", "");
    return tf_phrase("This is a part of the run: %s%s%s.", part->cuts_time ? when.text : "",
                     part->cuts_time && part->cuts_ranks ? ", on " : "",
                     part->cuts_ranks ? who.text : "");
}

static struct tf_phrase describe_source(const struct tf_profile *profile)
{
    if (profile->part.source == TF_FROM_INTERVALS)
        return tf_phrase("All figures are estimates, from the profile's intervals of up to %s.",
                         tf_time(profile->part.interval).text);
    if (profile->part.source == TF_FROM_REDUCED_TIMELINE)
        return tf_phrase("All figures are estimates, from a timeline in which callers have the "
                         "time of dropped calls.");
    return tf_phrase("%s", "");
}

struct tf_overview tf_overview_of(const struct tf_profile *profile)
{
    struct tf_overview overview = {.ranks = tf_ranks_present(profile),
                                   .efficiency = tf_run_efficiency(profile)};
    if (profile->summary && !tf_is_part(profile))
        overview.cost = describe_cost(profile->summary->overhead);
    TF_EACH (rank, profile->ranks) {
        overview.parallelism.threads |= rank->workers > 0;
        TF_EACH (thread, rank->threads) {
            overview.threads += thread->kind == TF_THREAD_PROGRAM && !rank->missing;
            overview.samples += thread->samples;
        }
    }
    /* One rank's time in MPI is a factor of the parallel efficiency too. */
    overview.parallelism.ranks = profile->ranks.count > 1 || (overview.parallelism.threads &&
                                                              overview.efficiency.mpi_parallel < 1);
    overview.is_rated = tf_longest_rank_time(profile) > LEAST_RATED_SHARE * tf_time_held(profile);
    if (!overview.is_rated)
        overview.parallelism = (struct tf_parallelism){0};
    TF_EACH (function, profile->functions) {
        overview.calls += function->calls - function->missed_calls;
        overview.kept += function->kept;
        overview.missed += function->missed_calls;
    }
    enum tf_profile_source source = profile->part.source;
    overview.kept_is_known = !tf_is_part(profile) || source == TF_FROM_TIMELINE;
    overview.samples *= !profile->part.cuts_time;
    overview.part = describe_part(profile, overview.ranks);
    overview.source = describe_source(profile);
    return overview;
}

static int by_exclusive(const void *left, const void *right)
{
    const struct tf_profile_function *a = *(const struct tf_profile_function *const *)left;
    const struct tf_profile_function *b = *(const struct tf_profile_function *const *)right;
    TF_ORDER_BY(b->exclusive + b->unplaced_time, a->exclusive + a->unplaced_time);
    TF_ORDER_BY(b->calls, a->calls);
    return 0;
}

tf_function_list tf_top_functions(const struct tf_profile *profile)
{
    tf_function_list functions = {0};
    TF_EACH (function, profile->functions)
        if (function->exclusive || function->inclusive || function->calls)
            *TF_APPEND(functions) = function;
    tf_sort((void *)functions.at, functions.count, sizeof *functions.at, by_exclusive);
    return functions;
}
