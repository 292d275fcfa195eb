/* tracefit select: turns a call-graph query into a config file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/command.h"
#include "base/words.h"
#include "cli/process.h"
#include "select/code.h"
#include "select/measured.h"
#include "select/selection.h"
#include "settings/textfile.h"

struct options {
    const char *profile;
    const char *libraries;
    bool as_list;
    char *query;
    char *program;
};

static int parse_options(char **word, struct options *options)
{
    bool flags_ended = false;
    for (; *word; word++) {
        const char *flag = *word;
        const char *value = NULL;
        if (flags_ended || **word != '-' || !(*word)[1]) {
            if (options->program)
                return tf_usage("select takes one query and one binary; put the query in quotes");
            *(options->query ? &options->program : &options->query) = *word;
        } else if (strcmp(flag, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(flag, "--list") == 0) {
            options->as_list = true;
        } else if ((value = tf_flag_value(&word, "--profile"))) {
            options->profile = value;
        } else if ((value = tf_flag_value(&word, "--libraries"))) {
            options->libraries = value;
        } else {
            return tf_usage("select has no flag %s; see 'tracefit select --help'", flag);
        }
        if (value && !*value)
            return tf_usage("%s needs a value", flag);
    }
    return TF_EXIT_OK;
}

/* No query is also the name of a file that exists, or looks like one. */
static bool names_file(const char *query)
{
    return access(query, F_OK) == 0 || strcmp(query, "-") == 0 ||
           (strpbrk(query, "./") && !strpbrk(query, "(%=#\"'"));
}

static int read_query(const struct options *options, struct tf_query *query)
{
    char message[PATH_MAX + 600];
    struct tf_error error = {message, sizeof message};
    bool is_file = names_file(options->query);
    const char *source = is_file ? options->query : "query";
    size_t size = strlen(options->query);
    char *bytes = is_file ? tf_file_read(strcmp(source, "-") ? source : "/dev/stdin", &size, error)
                          : tf_copy_text(options->query);
    char *text = bytes ? tf_text_clean(bytes, size, source, error) : NULL;
    int status = TF_EXIT_OK;
    if (!text)
        status = tf_fail("%s", message);
    else if (!tf_query_parse(query, text, source, options->profile != NULL, error))
        status = tf_usage("%s", message);
    free(text);
    free(bytes);
    return status;
}

static int answer(const struct options *options, const struct tf_query *query,
                  struct tf_graph *graph)
{
    char found[PATH_MAX];
    const char *program = options->program;
    if (access(program, F_OK) != 0 && tf_find_program(program, found))
        program = found;
    if (!tf_graph_read_code(graph, program, options->libraries) ||
        (options->profile && !tf_graph_read_profile(graph, options->profile)))
        return TF_EXIT_FAILURE;
    uint64_t *selected = tf_query_evaluate(query, graph, true);
    tf_selection_report_missed(query, graph, selected);
    tf_selection_print(query, graph, selected, options->as_list);
    free(selected);
    if (fflush(stdout) != 0 || ferror(stdout))
        return tf_fail("cannot write the selection: %s", strerror(errno));
    return TF_EXIT_OK;
}

static int run_select(int argc, char **argv)
{
    (void)argc;
    struct options options = {0};
    if (parse_options(argv + 1, &options) != TF_EXIT_OK)
        return TF_EXIT_USAGE;
    if (!options.query || !options.program)
        return tf_usage("select needs a query and a binary, as in "
                        "tracefit select 'by_name(\"solve.*\")' ./prog");
    struct tf_query query = {0};
    struct tf_graph graph = {0};
    int status = read_query(&options, &query);
    if (status == TF_EXIT_OK)
        status = answer(&options, &query, &graph);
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
