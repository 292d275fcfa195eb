#include "commands/report/text.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/outside.h"
#include "analysis/windows.h"
#include "commands/report/by_rank.h"
#include "commands/report/code_text.h"
#include "commands/report/paths.h"
#include "commands/report/rows.h"
#include "commands/report/waits_text.h"

/* So that it all fits on one screen. */
#define MOST_FINDINGS 3
#define MOST_FUNCTIONS 8
#define MOST_GAPS 4
#define MOST_SLOW_WINDOWS 3
#define SENTENCES_WIDTH 95

static void print_line(const char *start, const char *text)
{
    fputs(start, stdout);
    tf_put_line_text(stdout, text, "");
    putchar('\n');
}

static void print_calls(const struct tf_profile *profile, const struct tf_overview *overview)
{
    enum tf_profile_source source = profile->part.source;
    printf("%s", tf_marked(source == TF_FROM_INTERVALS || source == TF_FROM_REDUCED_TIMELINE,
                           tf_plural(overview->calls, "call"))
                     .text);
    if (overview->kept_is_known)
        printf(", %s in the timeline",
               overview->kept == overview->calls ? "all" : tf_count(overview->kept).text);
    if (overview->missed)
        printf("; ~%s more were throttled", tf_count(overview->missed).text);
    if (overview->samples)
        printf("; %s", tf_plural(overview->samples, "sample").text);
}

static void print_run(const struct tf_profile *profile, const struct tf_overview *overview,
                      bool all)
{
    tf_put_name(stdout, profile->program, all ? SIZE_MAX : 40);
    printf(": %s, %s, %s, %s; ", tf_time(tf_time_held(profile)).text,
           tf_plural(overview->ranks, "rank").text, tf_plural(overview->threads, "thread").text,
           tf_plural(profile->hosts.texts.count, "host").text);
    print_calls(profile, overview);
    putchar('\n');
    const char *lines[] = {overview->cost.text, overview->part.text, overview->source.text};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (*lines[i])
            puts(lines[i]);
}

/* A sentence that would reach beyond the screen begins a new line. */
static void print_sentences(const char *text)
{
    while (*text) {
        const char *end = text + strlen(text), *stop = strstr(text, ". ");
        if (end - text > SENTENCES_WIDTH && stop)
            end = stop + 1;
        char *line = tf_format("%.*s", (int)(end - text), text);
        print_line("     ", line);
        free(line);
        text = end + (*end == ' ');
    }
}

static void print_finding(const struct tf_profile *profile, const struct tf_finding *finding,
                          size_t number)
{
    char *change = tf_describe_change(profile, finding);
    print_line(tf_phrase("%3zu. ", number).text, finding->headline);
    print_sentences(finding->detail);
    TF_EACH (line, finding->listing)
        print_line("       ", *line);
    const char *lines[] = {change, finding->advice, finding->evidence};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (lines[i] && *lines[i])
            print_line(lines[i] == finding->evidence ? "     Evidence: " : "     ", lines[i]);
    free(change);
}

static void print_findings(const struct tf_analysis *analysis, size_t most)
{
    const struct tf_findings *found = &analysis->found;
    puts("\nFindings");
    if (!found->findings.count)
        puts(tf_is_too_short(found) ? "  None: the run is too short to judge."
                                    : "  None: nothing stands out.");
    for (size_t i = 0; i < found->findings.count && i < most; i++)
        print_finding(analysis->profile, &found->findings.at[i], i + 1);
    tf_print_rest(found->findings.count, most);
}

static void print_gaps(const struct tf_analysis *analysis, size_t most)
{
    const struct tf_findings *found = &analysis->found;
    printf("\nWhat the trace lacks%s\n", tf_is_part(analysis->profile) ? ", in the whole run" : "");
    if (found->gaps.count == 0)
        puts("  Nothing: every call is in the timeline.");
    for (size_t i = 0; i < found->gaps.count && i < most; i++) {
        print_line("  - ", found->gaps.at[i].lack);
        if (*found->gaps.at[i].advice)
            print_line("    ", found->gaps.at[i].advice);
    }
    tf_print_rest(found->gaps.count, most);
}

static void print_efficiency(const struct tf_profile *profile, const struct tf_overview *overview)
{
    struct tf_efficiency run = overview->efficiency;
    bool parallel = overview->parallelism.ranks || overview->parallelism.threads;
    if (!overview->is_rated && profile->ranks.count > 1)
        puts("\nNo efficiencies: none of this time lies between MPI_Init and MPI_Finalize.");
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
}

#define ERRORS " %10s %9s"

static void print_errors(const struct tf_profile_function *function)
{
    double calls = 100 * (double)function->calls_error / fmax(1, (double)function->calls);
    printf(ERRORS, function->has_error ? tf_time((double)function->time_error).text : "",
           function->throttled ? tf_phrase("%.0f %%", ceil(calls)).text : "");
}

static void print_functions(const struct tf_analysis *analysis, bool whole)
{
    const struct tf_profile *profile = analysis->profile;
    size_t most = whole ? SIZE_MAX : MOST_FUNCTIONS;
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
        printf("%11s %5.1f %% %11s %15s %6s",
               tf_marked(tf_exclusive_is_estimated(function), tf_time((double)function->exclusive))
                   .text,
               100 * fmin(1, (double)function->exclusive / fmax(all, 1)),
               tf_marked(tf_is_estimated(function), tf_time((double)function->inclusive)).text,
               function->calls
                   ? tf_marked(function->estimated & TF_ESTIMATED_CALLS, tf_count(function->calls))
                         .text
                   : "-",
               function->calls == 0 || !analysis->overview.kept_is_known ? "-"
               : kept > 0 && kept < 1 ? "<1 %"
                                      : tf_phrase("%.0f %%", floor(fmin(kept, 100))).text);
        if (any_error)
            print_errors(function);
        tf_end_row(0, function->name, whole);
    }
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        if (!outside.time || (!whole && (double)outside.time < TF_REPORT_LEAST_SHARE * all))
            continue;
        any_estimate |= outside.estimated;
        printf("%11s %5.1f %% %11s %15s %6s",
               tf_marked(outside.estimated, tf_time((double)outside.time)).text,
               100 * (double)outside.time / all, "-", "-", "-");
        if (any_error)
            printf(ERRORS, "", "");
        printf("  %s\n", outside.name);
    }
    if (any_estimate && !*analysis->overview.source.text)
        puts("  ~ an estimate: sampled, throttled, or less the time of callees that are");
    free((void *)sorted.at);
}

#define WINDOW_ROW "%18s %17s  %s%s\n"

/* Gives whether some ranks lack it. */
static bool print_window(const struct tf_profile *profile, const struct tf_summary_window *window)
{
    bool partial = tf_window_lacks_ranks(profile, window);
    struct tf_phrase ranks = tf_phrase("; %s of %s", tf_count(window->ranks).text,
                                       tf_plural(profile->part.recorded_ranks, "rank").text);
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
    tf_print_rest(sorted.count, shown);
    if (partial)
        puts("  Where only some ranks kept a window, the arrows to the others are missing.");
    printf("  To cut one out: tracefit slice --from %s --to %s -o part DIR\n",
           tf_exact_time(sorted.at->from).text, tf_exact_time(sorted.at->to).text);
    free(sorted.at);
}

void tf_print_report(const struct tf_analysis *analysis, struct tf_report_sections sections)
{
    const struct tf_profile *profile = analysis->profile;
    print_run(profile, &analysis->overview, sections.all);
    print_findings(analysis, sections.all ? SIZE_MAX : MOST_FINDINGS);
    tf_print_lost_time(analysis);
    print_efficiency(profile, &analysis->overview);
    print_functions(analysis, sections.all);
    if (sections.by_library)
        tf_print_libraries(profile, sections.all);
    if (sections.lines)
        tf_print_lines(analysis, sections.all);
    if ((sections.lines || sections.by_library) && tf_is_part(profile))
        puts("  A function's time in this part is divided among its code as in the whole run.");
    if (sections.waits)
        tf_print_waits(analysis, sections.all);
    if (sections.by_rank)
        tf_print_by_rank(profile, sections.all);
    if (sections.paths)
        tf_print_paths(analysis, sections.all);
    if (sections.intervals)
        tf_print_intervals(profile, sections.all);
    print_windows(profile, sections.all);
    print_gaps(analysis, sections.all ? SIZE_MAX : MOST_GAPS);
}
