/* tracefit report. */
#include "commands/report/html/html.h"
#include "commands/report/text.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/output.h"

static bool print_text(const char *path, struct tf_text_sections sections)
{
    struct tf_analysis analysis;
    if (!tf_analyse(&analysis, path))
        return false;
    tf_print_report(&analysis, sections);
    tf_analysis_free(&analysis);
    return true;
}

static bool write_page(const char *path, const char *file, bool replace)
{
    struct tf_output output;
    struct tf_analysis analysis;
    if (!tf_output_open(&output, file, replace))
        return false;
    if (!tf_analyse(&analysis, path))
        return tf_output_close(&output, false);
    bool written = tf_html_write(&analysis, path, output.file);
    tf_analysis_free(&analysis);
    return tf_output_close(&output, written);
}

static int run(int argc, char **argv)
{
    const char *path, *html = NULL;
    struct tf_text_sections sections = {0};
    bool force = false;
    const struct tf_flag flags[] = {{"--all", .given = &sections.all},
                                    {"--paths", .given = &sections.paths},
                                    {"--intervals", .given = &sections.intervals},
                                    {"--html", .value = &html},
                                    {"--force", .given = &force},
                                    {0}};
    if (!tf_read_arguments(argc, argv, flags, &path, 1, "a trace"))
        return TF_EXIT_USAGE;
    bool good = html ? write_page(path, html, force) : print_text(path, sections);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

TF_COMMAND(60, "report", "[--all] [--paths] [--intervals] [--html FILE [--force]] DIR",
           "Say when, where and why a run lost time",
           "Prints the findings, the efficiencies, the top functions, the windows that\n"
           "were kept in full detail, and what the trace lacks.\n\n"
           "  --all        every finding, function, window and warning, not just one screen\n"
           "  --paths      add the efficiencies of each heavy call path\n"
           "  --intervals  add the efficiencies over time\n"
           "  --html FILE  write one self-contained page instead, with a timeline\n"
           "  --force      replace FILE if it exists\n",
           run)
