#include "commands/report/tables.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/detectors.h"
#include "common/text.h"

#define NAME_WIDTH 46
#define LEAST_PATH_SHARE 0.01
#define MOST_INDENT 20
#define INTERVALS 20
#define NOTABLE_STARVATION 0.1

static bool has_workers(const struct tf_profile *profile)
{
    TF_EACH (rank, profile->ranks)
        if (rank->workers)
            return true;
    return false;
}

void tf_print_efficiency(const struct tf_profile *profile)
{
    struct tf_efficiency run = tf_rate_run(profile);
    if (profile->ranks.count < 2 && !has_workers(profile))
        return;
    printf("\nParallel efficiency %.0f %%\n", 100 * run.parallel);
    if (profile->ranks.count > 1) {
        printf("  MPI %.0f %%: communication %.0f %%, load balance %.0f %%", 100 * run.mpi_parallel,
               100 * run.mpi_communication, 100 * run.mpi_load_balance);
        if (profile->hosts.texts.count > 1)
            printf(" (in a host %.0f %%, between hosts %.0f %%)", 100 * run.mpi_in_node,
                   100 * run.mpi_between_nodes);
        putchar('\n');
    }
    if (has_workers(profile))
        printf(
            "  OpenMP %.0f %%: serialisation %.0f %%, load balance %.0f %%, scheduling %.0f %%\n",
            100 * run.openmp_parallel, 100 * run.openmp_serialisation,
            100 * run.openmp_load_balance, 100 * run.openmp_scheduling);
    double starved = 0;
    TF_EACH (rank, profile->ranks)
        starved += tf_starved_share(rank) / (double)profile->ranks.count;
    if (starved >= NOTABLE_STARVATION)
        printf("  The machine was busy: ranks waited for a CPU %.0f %% of the time.\n",
               100 * starved);
}

static int by_exclusive(const void *left, const void *right)
{
    const struct tf_profile_function *a = left, *b = right;
    TF_ORDER_BY(b->exclusive + b->missed, a->exclusive + a->missed);
    TF_ORDER_BY(b->calls, a->calls);
    return 0;
}

static struct tf_phrase marked(bool estimate, struct tf_phrase figure)
{
    return tf_phrase("%s%s", estimate ? "~" : "", figure.text);
}

void tf_print_functions(const struct tf_profile *profile, size_t most)
{
    TF_ARRAY(struct tf_profile_function) sorted = {0};
    double all = 0;
    bool any_estimate = false;
    TF_EACH (function, profile->functions) {
        all += (double)function->exclusive;
        if (function->exclusive || function->calls)
            *TF_APPEND(sorted) = *function;
    }
    if (sorted.count == 0)
        return;
    tf_sort(sorted.at, sorted.count, sizeof *sorted.at, by_exclusive);
    sorted.count = sorted.count < most ? sorted.count : most;
    printf("\nTop functions, summed over ranks and threads\n%11s %7s %11s %15s %6s  function\n",
           "exclusive", "share", "inclusive", "calls", "kept");
    TF_EACH (function, sorted) {
        bool estimate = function->throttled || function->sampled;
        double kept = 100 * (double)function->kept / fmax(1, (double)function->calls);
        any_estimate |= estimate;
        printf("%11s %5.1f %% %11s %15s %6s  %s\n",
               marked(estimate, tf_time((double)function->exclusive)).text,
               100 * (double)function->exclusive / fmax(all, 1),
               marked(estimate, tf_time((double)function->inclusive)).text,
               function->calls ? marked(function->throttled, tf_count(function->calls)).text : "-",
               function->calls == 0   ? "-"
               : kept > 0 && kept < 1 ? "<1 %"
                                      : tf_phrase("%.0f %%", floor(fmin(kept, 100))).text,
               tf_short_name(function->name, NAME_WIDTH).text);
    }
    if (any_estimate)
        puts("  ~ an estimate: sampled, or throttled and since then part of its callers' exclusive "
             "time");
    free(sorted.at);
}

static void print_ratings(const struct tf_efficiency *rating)
{
    printf(" %7.0f %% %7.0f %% %7.0f %% %7.0f %%", 100 * rating->parallel,
           100 * rating->mpi_load_balance, 100 * rating->mpi_communication,
           100 * rating->openmp_parallel);
}

#define RATINGS " %9s %9s %9s %9s"
#define RATING_NAMES "parallel", "balance", "comm.", "OpenMP"

struct line {
    const struct tf_call_node *node;
    int depth;
};

static int by_elapsed(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    TF_ORDER_BY(a->node->time.elapsed, b->node->time.elapsed);
    return 0;
}

void tf_print_call_paths(const struct tf_profile *profile)
{
    struct tf_call_tree tree = tf_merge_paths(profile);
    TF_ARRAY(struct line) heavy = {0}, pending = {0};
    TF_EACH (node, tree.nodes)
        if (node->time.elapsed >= fmax(1, LEAST_PATH_SHARE * (double)profile->duration))
            TF_APPEND(heavy)->node = node;
    tf_sort(heavy.at, heavy.count, sizeof *heavy.at, by_elapsed);
    printf("\nCall paths of 1 %% of the run or more, on their slowest rank\n%11s" RATINGS
           "  path\n",
           "inclusive", RATING_NAMES);
    for (struct line line = {NULL, -1};;) {
        uint32_t index = line.node ? (uint32_t)(line.node - tree.nodes.at) : TF_NONE;
        TF_EACH (child, heavy)
            if (child->node->parent == index)
                *TF_APPEND(pending) = (struct line){child->node, line.depth + 1};
        if (pending.count == 0)
            break;
        line = pending.at[--pending.count];
        struct tf_efficiency rating = tf_efficiency_of(&line.node->time, 0);
        printf("%11s", tf_time(line.node->time.elapsed).text);
        print_ratings(&rating);
        printf("  %*s%s\n", line.depth < MOST_INDENT ? line.depth : MOST_INDENT, "",
               tf_short_name(profile->functions.at[line.node->function].name, NAME_WIDTH).text);
    }
    free(heavy.at);
    free(pending.at);
    tf_call_tree_free(&tree);
}

static const char *heaviest_between(const struct tf_profile *profile, double from, double to)
{
    double *times = tf_allocate(profile->functions.count, sizeof *times), most = 0;
    const char *name = "";
    TF_EACH (rank, profile->ranks)
        TF_EACH (interval, rank->intervals) {
            double part = (fmin(to, interval->end) - fmax(from, interval->start)) /
                          (interval->end - interval->start);
            for (size_t i = 0; part > 0 && i < interval->shares.count; i++) {
                const struct tf_profile_share *share = &interval->shares.at[i];
                if ((times[share->function] += part * share->exclusive) > most) {
                    most = times[share->function];
                    name = profile->functions.at[share->function].name;
                }
            }
        }
    free(times);
    return name;
}

void tf_print_intervals(const struct tf_profile *profile)
{
    double step = (double)profile->duration / INTERVALS;
    printf("\nOver time\n%11s" RATINGS "  heaviest function\n", "from", RATING_NAMES);
    for (unsigned i = 0; i < INTERVALS && step > 0; i++) {
        struct tf_efficiency rating = tf_rate_between(profile, i * step, (i + 1) * step);
        printf("%11s", tf_time(i * step).text);
        print_ratings(&rating);
        printf("  %s\n",
               tf_short_name(heaviest_between(profile, i * step, (i + 1) * step), NAME_WIDTH).text);
    }
}
