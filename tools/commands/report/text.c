#include "commands/report/text.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/call_tree.h"
#include "analysis/outside.h"
#include "analysis/series.h"
#include "analysis/spread.h"
#include "analysis/windows.h"
#include "commands/report/code_text.h"

#define NAME_WIDTH 46
#define LEAST_PATH_SHARE 0.01
#define MOST_INDENT 20

/* So that it all fits on one screen. */
#define MOST_FINDINGS 5
#define MOST_FUNCTIONS 8
#define MOST_BY_RANK 20
#define MOST_GAPS 4
#define MOST_SLOW_WINDOWS 3

static void print_line(const char *start, const char *text)
{
    fputs(start, stdout);
    tf_put_line_text(stdout, text, "");
    putchar('\n');
}

static void print_run(const struct tf_profile *profile, const struct tf_overview *overview)
{
    printf("%s: %s, %s, %s, %s; %s, %s in the timeline", tf_short_name(profile->program, 40).text,
           tf_time((double)profile->duration).text, tf_plural(profile->ranks.count, "rank").text,
           tf_plural(overview->threads, "thread").text,
           tf_plural(profile->hosts.texts.count, "host").text,
           tf_plural(overview->calls, "call").text,
           overview->kept == overview->calls ? "all" : tf_count(overview->kept).text);
    if (overview->missed)
        printf("; ~%s more were throttled", tf_count(overview->missed).text);
    putchar('\n');
    if (*overview->cost.text)
        puts(overview->cost.text);
}

static void print_rest(size_t count, size_t shown)
{
    if (count > shown)
        printf("  and %zu more; --all lists them\n", count - shown);
}

static void print_findings(const struct tf_findings *found, size_t most)
{
    puts(found->findings.count ? "\nFindings" : "\nFindings\n  None: nothing stands out.");
    for (size_t i = 0; i < found->findings.count && i < most; i++) {
        print_line(tf_phrase("%3zu. ", i + 1).text, found->findings.at[i].headline);
        print_line("     ", found->findings.at[i].detail);
        if (*found->findings.at[i].advice)
            print_line("     ", found->findings.at[i].advice);
    }
    print_rest(found->findings.count, most);
}

static void print_gaps(const struct tf_findings *found, size_t most)
{
    puts(found->gaps.count ? "\nWhat the trace lacks"
                           : "\nWhat the trace lacks\n  Nothing: every call is in the timeline.");
    for (size_t i = 0; i < found->gaps.count && i < most; i++) {
        print_line("  - ", found->gaps.at[i].lack);
        if (*found->gaps.at[i].advice)
            print_line("    ", found->gaps.at[i].advice);
    }
    print_rest(found->gaps.count, most);
}

static void print_efficiency(const struct tf_profile *profile, const struct tf_overview *overview)
{
    struct tf_efficiency run = overview->efficiency;
    bool parallel = overview->parallelism.ranks || overview->parallelism.threads;
    if (parallel)
        printf("\nParallel efficiency %.0f %%\n", 100 * run.parallel);
    if (overview->parallelism.ranks) {
        printf("  MPI %.0f %%: communication %.0f %%, load balance %.0f %%", 100 * run.mpi_parallel,
               100 * run.mpi_communication, 100 * run.mpi_load_balance);
        if (profile->hosts.texts.count > 1)
            printf(" (in a host %.0f %%, between hosts %.0f %%)", 100 * run.mpi_in_node,
                   100 * run.mpi_between_nodes);
        putchar('\n');
    }
    if (overview->parallelism.threads)
        printf(
            "  OpenMP %.0f %%: serialisation %.0f %%, load balance %.0f %%, scheduling %.0f %%\n",
            100 * run.openmp_parallel, 100 * run.openmp_serialisation,
            100 * run.openmp_load_balance, 100 * run.openmp_scheduling);
    if (*overview->busy_machine.text)
        print_line(parallel ? "  " : "\n", overview->busy_machine.text);
}

static struct tf_phrase marked(bool estimate, struct tf_phrase figure)
{
    return tf_phrase("%s%s", estimate ? "~" : "", figure.text);
}

#define ESTIMATE_NOTE "  ~ an estimate: sampled, throttled, or less the time of callees that are"
#define ERRORS " %10s %9s"

static void print_errors(const struct tf_profile_function *function)
{
    double calls = 100 * (double)function->calls_error / fmax(1, (double)function->calls);
    printf(ERRORS, function->has_error ? tf_time((double)function->time_error).text : "",
           function->throttled ? tf_phrase("%.0f %%", ceil(calls)).text : "");
}

static void print_functions(const struct tf_profile *profile, size_t most)
{
    tf_function_list sorted = tf_top_functions(profile);
    double all = (double)tf_whole_time(profile);
    bool any_estimate = false, any_error = false;
    if (sorted.count == 0)
        return;
    for (size_t i = 0; i < sorted.count && i < most; i++) {
        any_estimate |= sorted.at[i]->estimated;
        any_error |= sorted.at[i]->has_error;
    }
    printf("\nTop functions, summed over ranks and threads\n%11s %7s %11s %15s %6s", "exclusive",
           "share", "inclusive", "calls", "kept");
    if (any_error)
        printf(ERRORS, "+/- time", "+/- calls");
    puts("  function");
    for (size_t i = 0; i < sorted.count && i < most; i++) {
        const struct tf_profile_function *function = sorted.at[i];
        double kept = 100 * (double)function->kept / fmax(1, (double)function->calls);
        printf(
            "%11s %5.1f %% %11s %15s %6s",
            marked(tf_exclusive_is_estimated(function), tf_time((double)function->exclusive)).text,
            100 * (double)function->exclusive / fmax(all, 1),
            marked(tf_is_estimated(function), tf_time((double)function->inclusive)).text,
            function->calls ? marked(function->throttled, tf_count(function->calls)).text : "-",
            function->calls == 0   ? "-"
            : kept > 0 && kept < 1 ? "<1 %"
                                   : tf_phrase("%.0f %%", floor(fmin(kept, 100))).text);
        if (any_error)
            print_errors(function);
        printf("  %s\n", tf_short_name(function->name, NAME_WIDTH).text);
    }
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        if (!outside.time || (most < SIZE_MAX && (double)outside.time < LEAST_PATH_SHARE * all))
            continue;
        any_estimate |= outside.estimated;
        printf("%11s %5.1f %% %11s %15s %6s",
               marked(outside.estimated, tf_time((double)outside.time)).text,
               100 * (double)outside.time / all, "-", "-", "-");
        if (any_error)
            printf(ERRORS, "", "");
        printf("  %s\n", outside.name);
    }
    if (any_estimate)
        puts(ESTIMATE_NOTE);
    free((void *)sorted.at);
}

#define SPREAD_ROW "%11s %6s %11s %11s %6s %9s %6s  %s\n"

static void print_by_rank(const struct tf_profile *profile, size_t most)
{
    tf_function_list sorted = tf_top_functions(profile);
    struct tf_function_spread *spreads = tf_spread_over_ranks(profile);
    printf("\nExclusive time by rank, over %s\n" SPREAD_ROW,
           tf_plural(tf_ranks_present(profile), "rank").text, "least", "rank", "mean", "most",
           "rank", "most/mean", "ranks", "function");
    for (size_t i = 0; i < sorted.count && i < most; i++) {
        const struct tf_function_spread *all = &spreads[sorted.at[i] - profile->functions.at];
        struct tf_spread time = all->exclusive;
        bool estimate = tf_exclusive_is_estimated(sorted.at[i]);
        printf(SPREAD_ROW, marked(estimate, tf_time((double)time.least)).text,
               tf_phrase("%u", time.least_rank).text, marked(estimate, tf_time(time.mean)).text,
               marked(estimate, tf_time((double)time.most)).text,
               tf_phrase("%u", time.most_rank).text,
               time.most ? tf_phrase("%.2fx", (double)time.most / time.mean).text : "-",
               tf_count(all->ranks).text, tf_short_name(sorted.at[i]->name, NAME_WIDTH).text);
    }
    print_rest(sorted.count, most);
    free(spreads);
    free((void *)sorted.at);
}

#define COLUMNS " %9s %9s %9s %9s"
#define COLUMN_NAMES "parallel", "balance", "comm.", "OpenMP"

/* `efficiency` is null if there is none. */
static void print_row(struct tf_phrase time, const struct tf_efficiency *efficiency, int indent,
                      const char *name)
{
    printf("%11s", time.text);
    if (efficiency)
        printf(" %7.0f %% %7.0f %% %7.0f %% %7.0f %%", 100 * efficiency->parallel,
               100 * efficiency->mpi_load_balance, 100 * efficiency->mpi_communication,
               100 * efficiency->openmp_parallel);
    else
        printf(COLUMNS, "-", "-", "-", "-");
    printf("  %*s%s\n", indent, "", tf_short_name(name, NAME_WIDTH).text);
}

static void print_call_paths(const struct tf_profile *profile)
{
    struct tf_call_tree tree = tf_merge_paths(profile);
    double least = fmax(1, LEAST_PATH_SHARE * (double)profile->duration);
    tf_tree_rows rows = tf_heavy_paths(&tree, least);
    bool any_estimate = false;
    printf("\nCall paths of 1 %% of the run or more, on their slowest rank\n%11s" COLUMNS
           "  path\n",
           "inclusive", COLUMN_NAMES);
    TF_EACH (row, rows) {
        const struct tf_profile_function *function = &profile->functions.at[row->node->function];
        const struct tf_cpu_time *time = &row->node->time;
        struct tf_efficiency efficiency = tf_efficiency_of(time, 0);
        bool estimate = row->node->flags & TF_ESTIMATED_INCLUSIVE;
        any_estimate |= estimate;
        print_row(marked(estimate, tf_time(time->elapsed)),
                  tf_is_rated(function, time) ? &efficiency : NULL,
                  row->depth < MOST_INDENT ? row->depth : MOST_INDENT, function->name);
    }
    struct tf_outside outside = tf_time_outside(profile, TF_OUTSIDE_REGIONS);
    if ((double)outside.most_on_main >= least) {
        any_estimate |= outside.estimated;
        print_row(marked(outside.estimated, tf_time((double)outside.most_on_main)), NULL, 0,
                  outside.name);
    }
    if (any_estimate)
        puts(ESTIMATE_NOTE);
    free(rows.at);
    tf_call_tree_free(&tree);
}

static void print_intervals(const struct tf_profile *profile)
{
    struct tf_grid grid = tf_grid_of(profile, TF_REPORT_INTERVALS);
    printf("\nOver time\n%11s" COLUMNS "  heaviest function\n", "from", COLUMN_NAMES);
    for (unsigned i = 0; i < grid.count && grid.length > 0; i++) {
        struct tf_efficiency efficiency;
        bool measured = tf_interval_efficiency(profile, grid, i, &efficiency);
        uint32_t heaviest = tf_heaviest_function(profile, grid, i);
        print_row(tf_time(i * grid.length), measured ? &efficiency : NULL, 0,
                  heaviest == TF_NONE ? "" : profile->functions.at[heaviest].name);
    }
}

#define WINDOW_ROW "%18s %17s  %s%s\n"

/* Gives whether some ranks lack it. */
static bool print_window(const struct tf_profile *profile, const struct tf_summary_window *window)
{
    bool partial = tf_window_lacks_ranks(profile, window);
    struct tf_phrase ranks = tf_phrase("; %s of %s", tf_count(window->ranks).text,
                                       tf_plural(tf_ranks_present(profile), "rank").text);
    printf(WINDOW_ROW, tf_exact_time(window->from).text, tf_exact_time(window->to).text,
           tf_describe_window(window).text, partial ? ranks.text : "");
    return partial;
}

/* The slowest few and the typical one in the middle of the run, or all. */
static void print_windows(const struct tf_profile *profile, bool all)
{
    tf_window_list sorted = tf_windows_by_interest(profile);
    size_t shown = 0;
    bool partial = false;
    if (sorted.count == 0)
        return;
    printf("\nWindows in full detail: %s", tf_describe_windows(profile).text);
    if (profile->summary && profile->summary->buffer_used > 0)
        printf("; the buffer ended %.0f %% full", 100 * profile->summary->buffer_used);
    printf("\n" WINDOW_ROW, "from", "to", "holds", "");
    const struct tf_summary_window *middle = NULL;
    TF_EACH (window, sorted) {
        if (!window->slow && !middle)
            middle = window;
        if (window->slow && (all || shown < MOST_SLOW_WINDOWS)) {
            partial |= print_window(profile, window);
            shown++;
        }
    }
    TF_EACH (window, profile->windows)
        if (middle && !window->slow && (all || window->from == middle->from)) {
            partial |= print_window(profile, window);
            shown++;
        }
    print_rest(sorted.count, shown);
    if (partial)
        puts("  Where only some ranks kept a window, the arrows to the others are missing.");
    printf("  To cut one out: tracefit slice --from %s --to %s -o part DIR\n",
           tf_exact_time(sorted.at->from).text, tf_exact_time(sorted.at->to).text);
    free(sorted.at);
}

void tf_print_report(const struct tf_analysis *analysis, struct tf_report_sections sections)
{
    const struct tf_profile *profile = analysis->profile;
    print_run(profile, &analysis->overview);
    print_findings(&analysis->found, sections.all ? SIZE_MAX : MOST_FINDINGS);
    print_efficiency(profile, &analysis->overview);
    print_functions(profile, sections.all ? SIZE_MAX : MOST_FUNCTIONS);
    if (sections.by_library)
        tf_print_libraries(profile, sections.all);
    if (sections.lines)
        tf_print_lines(analysis, sections.all);
    if (sections.by_rank)
        print_by_rank(profile, sections.all ? SIZE_MAX : MOST_BY_RANK);
    if (sections.paths)
        print_call_paths(profile);
    if (sections.intervals)
        print_intervals(profile);
    print_windows(profile, sections.all);
    print_gaps(&analysis->found, sections.all ? SIZE_MAX : MOST_GAPS);
}
