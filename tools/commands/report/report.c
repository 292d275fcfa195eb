/* tracefit report. */
#include <strings.h>
#include <sys/stat.h>

#include "commands/report/html/html.h"
#include "commands/report/json.h"
#include "commands/report/text.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/output.h"

static bool print(const char *path, struct tf_report_sections sections,
                  const struct tf_file_options *files, bool json)
{
    struct tf_analysis analysis;
    if (!tf_analyse(&analysis, path, files))
        return false;
    if (json)
        tf_print_json_report(&analysis);
    else
        tf_print_report(&analysis, sections);
    tf_analysis_free(&analysis);
    return true;
}

static bool write_page(const char *path, const char *file, bool replace,
                       const struct tf_file_options *files)
{
    struct tf_output output;
    struct tf_analysis analysis;
    if (!tf_output_open(&output, file, replace))
        return false;
    if (!tf_analyse(&analysis, path, files))
        return tf_output_close(&output, false);
    bool written = tf_html_write(&analysis, path, output.file);
    tf_analysis_free(&analysis);
    return tf_output_close(&output, written);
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
    const char *path, *html = NULL;
    struct tf_report_sections sections = {0};
    bool force = false, json = false, no_source = false;
    static struct tf_file_options files;
    const struct tf_flag flags[] = {{"--all", .given = &sections.all},
                                    {"--paths", .given = &sections.paths},
                                    {"--intervals", .given = &sections.intervals},
                                    {"--by", .take = take_by, .self = &sections},
                                    {"--lines", .given = &sections.lines},
                                    {"--search", .take = take_search, .self = &files.search},
                                    {"--no-source", .given = &no_source},
                                    {"--json", .given = &json},
                                    {"--html", .value = &html},
                                    {"--force", .given = &force},
                                    {0}};
    if (!tf_read_arguments(argc, argv, flags, &path, 1, "a trace"))
        return TF_EXIT_USAGE;
    if (html && json) {
        tf_fail("give --json or --html, not both");
        return TF_EXIT_USAGE;
    }
    if (no_source && sections.lines) {
        tf_fail("give --lines or --no-source, not both");
        return TF_EXIT_USAGE;
    }
    files.lines = (sections.lines || html || json) && !no_source;
    bool good = html ? write_page(path, html, force, &files) : print(path, sections, &files, json);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

TF_COMMAND(60, "report",
           "[--all] [--paths] [--intervals] [--lines] [--by library|rank] [--search DIR]... "
           "[--no-source] [--json | --html FILE [--force]] DIR",
           "Say when, where and why a run lost time",
           "Prints the findings, the efficiencies, the top functions, the windows that\n"
           "were kept in full detail, and what the trace lacks.\n\n"
           "  --all        every finding, function, window and warning, not just one screen\n"
           "  --paths      add the efficiencies of each heavy call path\n"
           "  --intervals  add the efficiencies over time\n"
           "  --lines      add the hot lines and loops, with their source text\n"
           "  --by library add the time in each library\n"
           "  --by rank    add each function's least, mean and most time over the ranks\n"
           "  --search DIR look here too for sources, programs, libraries and debug files\n"
           "  --no-source  leave lines and source text out of the page or the JSON\n"
           "  --json       print the whole report as JSON instead, for scripts\n"
           "  --html FILE  write one self-contained page instead, with a timeline\n"
           "  --force      replace FILE if it exists\n",
           run)
