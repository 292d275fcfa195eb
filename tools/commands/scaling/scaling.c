/* tracefit scaling. */
#include <stdlib.h>
#include <string.h>

#include "commands/scaling/views.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/output.h"
#include "common/progress.h"
#include "read/profile/load.h"

struct scaling_request {
    const char *plot;
    bool strong, weak, json, all, force;
};

static bool show(const struct scaling_request *request, const struct tf_scaling *study)
{
    struct tf_output output;
    if (request->plot) {
        if (!tf_output_open(&output, request->plot, request->force))
            return false;
        tf_plot_scaling(output.file, study);
        if (!tf_output_close(&output, true))
            return false;
        if (strcmp(request->plot, "-") == 0)
            return true;
    }
    if (request->json)
        tf_print_scaling_json(study);
    else
        tf_print_scaling(study, !request->strong && !request->weak, request->all);
    return true;
}

static bool study_runs(const struct scaling_request *request, char **paths, size_t count)
{
    struct tf_study_run *runs = tf_allocate(count, sizeof *runs);
    struct tf_scaling study;
    bool good = true;
    tf_progress_start("comparing", 0);
    for (size_t i = 0; good && i < count; i++) {
        runs[i] = (struct tf_study_run){paths[i], tf_profile_load(paths[i])};
        good = runs[i].profile;
    }
    good = good && tf_study_scaling(&study, runs, count, request->weak);
    tf_progress_end();
    if (good) {
        good = show(request, &study);
        tf_scaling_free(&study);
    }
    for (size_t i = 0; i < count; i++)
        tf_profile_free(runs[i].profile);
    free(runs);
    return good;
}

static int run(int argc, char **argv)
{
    struct scaling_request request = {0};
    const struct tf_flag flags[] = {{"--strong", .given = &request.strong},
                                    {"--weak", .given = &request.weak},
                                    {"--plot", .value = &request.plot},
                                    {"--json", .given = &request.json},
                                    {"--all", .given = &request.all},
                                    {"--force", .given = &request.force},
                                    {0}};
    int count = tf_read_flags(argc, argv, flags);
    if (count < 0)
        return TF_EXIT_USAGE;
    if (count < 2)
        return tf_usage("scaling needs two traces or more, of runs of different sizes");
    if (request.strong && request.weak)
        return tf_usage("--strong and --weak exclude each other");
    if (request.json && request.plot && strcmp(request.plot, "-") == 0)
        return tf_usage("--json and '--plot -' cannot both write to standard output");
    bool good = (!request.plot || tf_output_check(request.plot, request.force)) &&
                study_runs(&request, argv + 1, (size_t)count);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

TF_COMMAND(95, "scaling", "[--strong | --weak] [--all] [--json] [--plot FILE [--force]] DIR...",
           "Show how a program scales over several runs",
           "Prints speed-up, efficiency and POP's factors for each number of ranks and threads,\n"
           "against the smallest, and the functions that stop scaling.\n\n"
           "  --strong     all runs solve the same problem; this is the default\n"
           "  --weak       the problem grows in proportion to the CPUs\n"
           "  --all        list every function that costs time, not just the first ten\n"
           "  --json       print it all for scripts\n"
           "  --plot FILE  also draw it, as an SVG image\n"
           "  --force      replace FILE if it exists\n",
           run)
