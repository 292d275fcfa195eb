/* tracefit report. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "commands/report/html/html.h"
#include "commands/report/tables.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/text.h"

/* So that it all fits on one screen. */
#define MOST_FINDINGS 5
#define MOST_FUNCTIONS 8
#define MOST_GAPS 4

static void print_line(const char *start, const char *text)
{
    fputs(start, stdout);
    tf_put_line_text(stdout, text, "");
    putchar('\n');
}

static void print_run(const struct tf_profile *profile)
{
    uint64_t threads = 0, calls = 0, kept = 0;
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            threads += thread->kind == TF_THREAD_PROGRAM;
    TF_EACH (function, profile->functions) {
        calls += function->calls;
        kept += function->kept;
    }
    printf("%s: %s, %s, %s, %s; %s, %s in the timeline\n", tf_short_name(profile->program, 40).text,
           tf_time((double)profile->duration).text, tf_plural(profile->ranks.count, "rank").text,
           tf_plural(threads, "thread").text, tf_plural(profile->hosts.texts.count, "host").text,
           tf_plural(calls, "call").text, kept == calls ? "all" : tf_count(kept).text);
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
    }
    print_rest(found->findings.count, most);
}

static void print_gaps(const struct tf_findings *found, size_t most)
{
    puts(found->gaps.count ? "\nWhat the trace lacks"
                           : "\nWhat the trace lacks\n  Nothing: every call is in the timeline.");
    for (size_t i = 0; i < found->gaps.count && i < most; i++) {
        print_line("  - ", found->gaps.at[i].lack);
        if (*found->gaps.at[i].remedy)
            print_line("    ", found->gaps.at[i].remedy);
    }
    print_rest(found->gaps.count, most);
}

static int run(int argc, char **argv)
{
    const char *path, *html = NULL;
    bool all = false, force = false, paths = false, intervals = false;
    const struct tf_flag flags[] = {{"--all", .given = &all},
                                    {"--paths", .given = &paths},
                                    {"--intervals", .given = &intervals},
                                    {"--html", .value = &html},
                                    {"--force", .given = &force},
                                    {0}};
    if (!tf_read_arguments(argc, argv, flags, &path, 1, "a trace"))
        return TF_EXIT_USAGE;
    if (html)
        return tf_html_write(path, html, force);
    struct tf_findings found;
    struct tf_profile *profile = tf_profile_load(path);
    if (!profile || !tf_find(&found, profile, path)) {
        tf_profile_free(profile);
        return TF_EXIT_FAILURE;
    }
    print_run(profile);
    print_findings(&found, all ? SIZE_MAX : MOST_FINDINGS);
    tf_print_efficiency(profile);
    tf_print_functions(profile, all ? SIZE_MAX : MOST_FUNCTIONS);
    if (paths)
        tf_print_call_paths(profile);
    if (intervals)
        tf_print_intervals(profile);
    print_gaps(&found, all ? SIZE_MAX : MOST_GAPS);
    tf_findings_free(&found);
    tf_profile_free(profile);
    return TF_EXIT_OK;
}

TF_COMMAND(60, "report", "[--all] [--paths] [--intervals] [--html FILE [--force]] DIR",
           "Say when, where and why a run lost time",
           "Prints the findings, the efficiencies, the top functions, and what the trace lacks.\n\n"
           "  --all        every finding, function and warning, not just one screen\n"
           "  --paths      add the efficiencies of each heavy call path\n"
           "  --intervals  add the efficiencies over time\n"
           "  --html FILE  write one self-contained page instead, with a timeline\n"
           "  --force      replace FILE if it exists\n",
           run)
