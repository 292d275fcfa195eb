#include "commands/report/paths.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/call_tree.h"
#include "analysis/outside.h"
#include "analysis/series.h"
#include "commands/report/rows.h"

#define MOST_INDENT 40

#define TREE_ROW "%9s %11s %11s %15s"

static struct tf_phrase percent(double part, double whole)
{
    return tf_phrase("%.1f %%", 100 * part / fmax(whole, 1));
}

static void print_node(const struct tf_profile *profile, const struct tf_tree_row *row,
                       double whole, bool all)
{
    const struct tf_call_node *node = row->node;
    const char *name = profile->functions.at[node->function].name;
    char *flat = node->flags & TF_PATH_FLAT ? tf_format("%s " TF_UNKNOWN_CALLERS, name) : NULL;
    double inclusive = (double)node->inclusive;
    bool estimate = node->flags & TF_ESTIMATED_INCLUSIVE;
    printf(TREE_ROW, tf_marked(estimate, percent(fmin(inclusive, whole), whole)).text,
           tf_marked(estimate, tf_time(inclusive)).text,
           tf_marked(node->flags & TF_ESTIMATED_EXCLUSIVE, tf_time((double)node->exclusive)).text,
           node->flags & TF_NODE_SAMPLED
               ? "-"
               : tf_marked(node->flags & TF_ESTIMATED_CALLS, tf_count(node->calls)).text);
    tf_end_row(MIN(row->depth, MOST_INDENT), flat ? flat : name, all);
    free(flat);
}

static void print_rest(double time, double whole, bool estimate, int depth, const char *text)
{
    printf(TREE_ROW, tf_marked(estimate, percent(time, whole)).text,
           tf_marked(estimate, tf_time(time)).text, "", "");
    tf_end_row(MIN(depth, MOST_INDENT), text, true);
}

static void print_tree(const struct tf_profile *profile, const struct tf_call_tree *tree, bool all)
{
    double *weights = tf_times_beneath(tree), whole = (double)tf_whole_time(profile);
    double least = all ? 0 : fmax(1, TF_REPORT_LEAST_SHARE * whole);
    tf_tree_rows rows = tf_heavy_paths(tree, weights, least);
    uint32_t flags = 0;
    TF_EACH (node, tree->nodes)
        flags |= node->flags;
    printf("\nCall tree%s, summed over ranks and threads: %s\n" TREE_ROW "  path\n",
           all ? "" : " down to 1 %", tf_time(whole).text, "share", "inclusive", "exclusive",
           "calls");
    TF_EACH (row, rows) {
        if (row->node)
            print_node(profile, row, whole, all);
        else
            print_rest(row->weight, whole, row->estimate, row->depth,
                       tf_phrase("<%s>", tf_plural(row->count, "smaller path").text).text);
    }
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        if ((double)outside.time >= fmax(least, 1))
            print_rest((double)outside.time, whole, outside.estimated, 0, outside.name);
    }
    if (flags & TF_ESTIMATED_ALL)
        printf("  ~ an estimate%s\n", flags & TF_NODE_SAMPLED
                                          ? "; - only samples saw it, so its calls are not counted"
                                          : "");
    free(rows.at);
    free(weights);
}

#define COLUMNS " %9s %9s %9s %9s"
#define COLUMN_NAMES "parallel", "balance", "comm.", "OpenMP"

/* `efficiency` is null if there is none. */
static void print_efficiency(struct tf_phrase time, const struct tf_efficiency *efficiency)
{
    printf("%11s", time.text);
    if (efficiency)
        printf(" %7.0f %% %7.0f %% %7.0f %% %7.0f %%", 100 * efficiency->parallel,
               100 * efficiency->mpi_load_balance, 100 * efficiency->mpi_communication,
               100 * efficiency->openmp_parallel);
    else
        printf(COLUMNS, "-", "-", "-", "-");
}

/* A path's time on its slowest thread, and never less than a callee's. The workers' paths have the
 * figures of the main threads' paths to the same region, and so no rows. */
static double *slowest_times(const struct tf_call_tree *tree)
{
    double *times = tf_allocate(tree->nodes.count, sizeof *times);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct tf_call_node *node = &tree->nodes.at[i];
        if (node->on_main_thread > 0)
            times[i] = fmax(fmax(times[i], node->on_main_thread), node->time.elapsed);
        if (node->parent != TF_NONE)
            times[node->parent] = fmax(times[node->parent], times[i]);
    }
    return times;
}

static void print_efficiencies(const struct tf_profile *profile, const struct tf_call_tree *tree,
                               bool all)
{
    double *times = slowest_times(tree);
    tf_tree_rows rows =
        tf_heavy_paths(tree, times, fmax(1, TF_REPORT_LEAST_SHARE * tf_time_held(profile)));
    printf("\nCall paths of 1 %% of the run or more, on their slowest rank\n%11s" COLUMNS
           "  path\n",
           "inclusive", COLUMN_NAMES);
    TF_EACH (row, rows) {
        const struct tf_call_node *node = row->node;
        if (!node)
            continue;
        const struct tf_profile_function *function = &profile->functions.at[node->function];
        struct tf_efficiency efficiency = tf_efficiency_of(&node->time, 0);
        print_efficiency(tf_marked(node->flags & TF_ESTIMATED_INCLUSIVE, tf_time(row->weight)),
                         tf_is_rated(function, &node->time) ? &efficiency : NULL);
        tf_end_row(MIN(row->depth, MOST_INDENT), function->name, all);
    }
    free(rows.at);
    free(times);
}

void tf_print_paths(const struct tf_analysis *analysis, bool all)
{
    struct tf_parallelism parallelism = analysis->overview.parallelism;
    struct tf_call_tree tree = tf_merge_paths(analysis->profile);
    print_tree(analysis->profile, &tree, all);
    if (parallelism.ranks || parallelism.threads)
        print_efficiencies(analysis->profile, &tree, all);
    tf_call_tree_free(&tree);
}

void tf_print_intervals(const struct tf_profile *profile, bool all)
{
    struct tf_grid grid = tf_grid_of(profile, TF_REPORT_INTERVALS);
    printf("\nOver time\n%11s" COLUMNS "  heaviest function\n", "from", COLUMN_NAMES);
    for (unsigned i = 0; i < grid.count && grid.length > 0; i++) {
        struct tf_efficiency efficiency;
        bool measured = tf_interval_efficiency(profile, grid, i, &efficiency);
        uint32_t heaviest = tf_heaviest_function(profile, grid, i);
        print_efficiency(tf_moment(tf_grid_time(grid, i), grid.length),
                         measured ? &efficiency : NULL);
        tf_end_row(0, heaviest == TF_NONE ? "" : profile->functions.at[heaviest].name, all);
    }
}
