/* A scaling study for scripts. docs/analysis.md lists the fields. */
#include <inttypes.h>

#include "commands/scaling/views.h"
#include "common/text.h"

static void print_size(const struct tf_scaling_size *size)
{
    fputs("{\"run\": ", stdout);
    tf_put_json_text(stdout, size->run.path);
    printf(", \"cpus\": %" PRIu64 ", \"ranks\": %" PRIu64 ", \"repeats\": %" PRIu64
           ", \"time_ns\": %.0f, \"fastest_ns\": %.0f, \"slowest_ns\": %.0f",
           size->cpus, size->ranks, size->repeats, size->time, size->fastest, size->slowest);
    const struct {
        const char *name;
        double value;
    } ratios[] = {{"speed_up", size->speed_up},
                  {"efficiency", size->efficiency},
                  {"global_efficiency", size->global_efficiency},
                  {"computation_scalability", size->computation_scalability},
                  {"parallel_efficiency", size->pop.parallel},
                  {"mpi_load_balance", size->pop.mpi_load_balance},
                  {"mpi_communication", size->pop.mpi_communication},
                  {"openmp_parallel", size->pop.openmp_parallel},
                  {"run_queue_share", size->run_queue_share}};
    for (size_t i = 0; i < sizeof ratios / sizeof *ratios; i++)
        printf(", \"%s\": %.9g", ratios[i].name, ratios[i].value);
    putchar('}');
}

static void print_function(const struct tf_scaling *study,
                           const struct tf_scaling_function *function)
{
    bool estimated = false;
    fputs("{\"name\": ", stdout);
    tf_put_json_text(stdout, function->row->name);
    printf(", \"activity\": \"%s\", \"cost_ns\": %.0f, \"stops_at_cpus\": %s, \"time_ns\": [",
           tf_activity_name(function->row->activity), function->cost,
           function->stops < study->sizes.count
               ? tf_phrase("%" PRIu64, study->sizes.at[function->stops].cpus).text
               : "null");
    for (size_t size = 0; size < study->sizes.count; size++) {
        printf("%s%.0f", size ? ", " : "", function->row->runs[size].time);
        estimated |= function->row->runs[size].estimated;
    }
    printf("], \"estimated\": %s}", estimated ? "true" : "false");
}

static void begin_item(bool first)
{
    fputs(first ? "\n  " : ",\n  ", stdout);
}

void tf_print_scaling_json(const struct tf_scaling *study)
{
    printf("{\"format\": 1, \"kind\": \"%s\", \"program\": ", study->weak ? "weak" : "strong");
    tf_put_json_text(stdout, study->sizes.at->run.profile->program);
    fputs(",\n \"sizes\": [", stdout);
    TF_EACH (size, study->sizes) {
        begin_item(size == study->sizes.at);
        print_size(size);
    }
    fputs("],\n \"functions\": [", stdout);
    TF_EACH (function, study->functions) {
        begin_item(function == study->functions.at);
        print_function(study, function);
    }
    fputs("],\n \"notes\": [", stdout);
    TF_EACH (note, study->notes) {
        begin_item(note == study->notes.at);
        tf_put_json_text(stdout, *note);
    }
    puts("]}");
}
