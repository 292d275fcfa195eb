/* tracefit report. */
#include <strings.h>
#include <sys/stat.h>

#include "commands/report/html/html.h"
#include "commands/report/json.h"
#include "commands/report/text.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/output.h"

static bool print(const struct tf_analysis_request *request, struct tf_report_sections sections,
                  bool json)
{
    struct tf_analysis analysis;
    if (!tf_analyse(&analysis, request))
        return false;
    if (json)
        tf_print_json_report(&analysis);
    else
        tf_print_report(&analysis, sections);
    tf_analysis_free(&analysis);
    return true;
}

static bool write_page(const struct tf_analysis_request *request, const char *file, bool replace)
{
    struct tf_output output;
    return tf_output_open(&output, file, replace) &&
           tf_output_close(&output, tf_html_write(request, output.file));
}

static bool take_by(void *self, const char *word)
{
    struct tf_report_sections *sections = self;
    bool *section = strcasecmp(word, "rank") == 0      ? &sections->by_rank
                    : strcasecmp(word, "library") == 0 ? &sections->by_library
                                                       : NULL;
    if (section)
        *section = true;
    else
        tf_fail("--by takes 'library' or 'rank', not '%s'", word);
    return section != NULL;
}

static bool take_search(void *directories, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        tf_fail("--search takes a directory, and '%s' is none", path);
        return false;
    }
    tf_words_add(directories, path);
    return true;
}

static int run(int argc, char **argv)
{
    const char *html = NULL, *from = NULL, *to = NULL, *rank_list = NULL;
    static struct tf_ranges ranks;
    struct tf_report_sections sections = {0};
    bool force = false, json = false, no_source = false;
    static struct tf_analysis_request request = {.part.to = UINT64_MAX};
    const struct tf_flag flags[] = {
        {"--all", .given = &sections.all},
        {"--paths", .given = &sections.paths},
        {"--waits", .given = &sections.waits},
        {"--intervals", .given = &sections.intervals},
        {"--by", .take = take_by, .self = &sections},
        {"--lines", .given = &sections.lines},
        {"--search", .take = take_search, .self = &request.files.search},
        {"--no-source", .given = &no_source},
        {"--from", .value = &from},
        {"--to", .value = &to},
        {"--ranks", .value = &rank_list},
        {"--json", .given = &json},
        {"--html", .value = &html},
        {"--force", .given = &force},
        {0}};
    if (!tf_read_arguments(argc, argv, flags, &request.path, 1, "a trace") ||
        !tf_read_time("--from", from, &request.part.from) ||
        !tf_read_time("--to", to, &request.part.to))
        return TF_EXIT_USAGE;
    if (html && json)
        return tf_usage("give --json or --html, not both");
    if (no_source && sections.lines)
        return tf_usage("give --lines or --no-source, not both");
    if (request.part.from >= request.part.to)
        return tf_usage("--from must lie before --to");
    if (!tf_read_ranks(rank_list, &ranks))
        return TF_EXIT_USAGE;
    request.part.ranks = &ranks;
    request.files.lines = (sections.lines || html || json) && !no_source;
    request.whole_names = sections.all || json;
    bool good = html ? write_page(&request, html, force) : print(&request, sections, json);
    tf_ranges_free(&ranks);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

TF_COMMAND(
    60, "report",
    "[--all] [--waits] [--paths] [--intervals] [--lines] [--by library|rank] [--from T] "
    "[--to T] [--ranks LIST] [--search DIR]... [--no-source] [--json | --html FILE [--force]] DIR",
    "Say when, where and why a run lost time",
    "Prints the findings, the efficiencies, the top functions, the windows that\n"
    "were kept in full detail, and what the trace lacks.\n\n"
    "  --all        every finding, function, path, window and warning, and whole names\n"
    "  --waits      add each rank's lost time, the causes of waiting and the critical path\n"
    "  --paths      add the call tree, and the efficiencies of its heavy paths\n"
    "  --intervals  add the efficiencies over time\n"
    "  --lines      add the hot lines and loops, with their source text\n"
    "  --by library add the time in each library\n"
    "  --by rank    add each function's least, mean and most time over the ranks,\n"
    "               and the messages between them\n"
    "  --from T, --to T  only this stretch of the run; times have a unit: 10us, 1.5s, 6h\n"
    "  --ranks LIST  only these ranks, such as 0,4-7\n"
    "  --search DIR look here too for sources, programs, libraries and debug files\n"
    "  --no-source  leave lines and source text out of the page or the JSON\n"
    "  --json       print the whole report as JSON instead, for scripts\n"
    "  --html FILE  write one self-contained page instead, with a timeline\n"
    "  --force      replace FILE if it exists\n",
    run)
