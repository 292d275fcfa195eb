/* tracefit select: turns a call-graph query into a config file. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/callgraph/code.h"
#include "analysis/callgraph/measured.h"
#include "commands/select/selection.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/process.h"
#include "common/progress.h"
#include "settings/textfile.h"

struct select_request {
    const char *query, *program;
    const char *profile, *libraries;
    bool as_list;
};

/* Whether the operand is a path and not the text of a query: the file exists, or it has a dot or
 * a slash and none of the signs of the query language. */
static bool names_file(const char *query)
{
    return access(query, F_OK) == 0 || strcmp(query, "-") == 0 ||
           (strpbrk(query, "./") && !strpbrk(query, "(%=#\"'"));
}

static int read_query(const struct select_request *request, struct tf_query *query)
{
    char message[PATH_MAX + 600];
    struct tf_error error = {message, sizeof message};
    bool is_file = names_file(request->query);
    const char *source = is_file ? request->query : "query";
    size_t size = strlen(request->query);
    char *bytes = is_file ? tf_file_read(strcmp(source, "-") ? source : "/dev/stdin", &size, error)
                          : tf_copy_text(request->query);
    char *text = bytes ? tf_text_clean(bytes, size, source, error) : NULL;
    int status = TF_EXIT_OK;
    if (!text)
        status = tf_fail("%s", message);
    else if (!tf_query_parse(query, text, source, request->profile != NULL, error))
        status = tf_usage("%s", message);
    free(text);
    free(bytes);
    return status;
}

static int answer(const struct select_request *request, const struct tf_query *query,
                  struct tf_graph *graph)
{
    char found[PATH_MAX];
    const char *program = request->program;
    if (access(program, F_OK) != 0 && tf_find_program(program, found))
        program = found;
    tf_progress_start("selecting", 0);
    bool good = tf_graph_read_code(graph, program, request->libraries) &&
                (!request->profile || tf_graph_read_profile(graph, request->profile));
    uint64_t *selected = good ? tf_query_evaluate(query, graph, true) : NULL;
    tf_progress_end();
    if (!good)
        return TF_EXIT_FAILURE;
    tf_selection_report_missed(query, graph, selected);
    tf_selection_print(query, graph, selected, request->as_list);
    free(selected);
    return TF_EXIT_OK;
}

static int run_select(int argc, char **argv)
{
    struct select_request request = {0};
    const char *operands[2];
    const struct tf_flag flags[] = {{"--profile", .value = &request.profile},
                                    {"--libraries", .value = &request.libraries},
                                    {"--list", .given = &request.as_list},
                                    {0}};
    if (!tf_read_arguments(argc, argv, flags, operands, 2, "a query and a binary"))
        return TF_EXIT_USAGE;
    request.query = operands[0];
    request.program = operands[1];
    struct tf_query query = {0};
    struct tf_graph graph = {0};
    int status = read_query(&request, &query);
    if (status == TF_EXIT_OK)
        status = answer(&request, &query, &graph);
    tf_graph_free(&graph);
    tf_query_free(&query);
    return status;
}

TF_COMMAND(100, .name = "select",
           .arguments = "[--profile DIR] [--list] [--libraries GLOB] QUERY BINARY",
           .summary = "Print the config file that a call-graph query selects.",
           .help = "QUERY is the text of a query, a file that holds one, or - for standard input:\n"
                   "\n"
                   "    tracefit select 'by_name(\"MPI_.*\") |> on_call_path_to' ./prog\n"
                   "    tracefit select '!instrument(by_name(\"step\"), \"full:4\")' ./prog\n"
                   "\n"
                   "  --profile DIR     merge in the calls and figures that this run measured\n"
                   "  --list            print the names of the functions, one a line\n"
                   "  --libraries GLOB  look into the system libraries of this name too\n",
           .run = run_select)
