/* A scaling study as tables for people. */
#include <inttypes.h>
#include <math.h>

#include "commands/scaling/views.h"
#include "common/text.h"

#define SHOWN_BY_DEFAULT 10
#define NAME_WIDTH 48

static void print_sizes(const struct tf_scaling *study)
{
    printf("\n%6s %6s %8s %10s %9s %11s  run\n", "CPUs", "ranks", "threads", "time", "speed-up",
           "efficiency");
    TF_EACH (size, study->sizes) {
        printf("%6" PRIu64 " %6" PRIu64 " %8.4g %10s %8.2fx %9.0f %%  ", size->cpus, size->ranks,
               (double)size->cpus / (double)size->ranks, tf_time(size->time).text, size->speed_up,
               100 * size->efficiency);
        tf_put_line_text(stdout, size->run.path, "");
        if (size->repeats > 1)
            printf(", the median of %" PRIu64 " (%s to %s)", size->repeats,
                   tf_time(size->fastest).text, tf_time(size->slowest).text);
        putchar('\n');
    }
}

static void print_factors(const struct tf_scaling *study)
{
    bool mpi = false, openmp = false;
    TF_EACH (size, study->sizes) {
        mpi |= size->ranks > 1 || size->pop.mpi_parallel < 1;
        openmp |= size->cpus > size->ranks || size->pop.openmp_parallel < 1;
    }
    printf("\nGlobal efficiency = computation scalability x parallel efficiency\n"
           "%6s %6s %8s %12s %9s%s%s\n",
           "CPUs", "ranks", "global", "computation", "parallel",
           mpi ? "  MPI balance  communication" : "", openmp ? "  OpenMP" : "");
    TF_EACH (size, study->sizes) {
        printf("%6" PRIu64 " %6" PRIu64 " %6.0f %% %10.0f %% %7.0f %%", size->cpus, size->ranks,
               100 * size->global_efficiency, 100 * size->computation_scalability,
               100 * size->pop.parallel);
        if (mpi)
            printf(" %10.0f %% %12.0f %%", 100 * size->pop.mpi_load_balance,
                   100 * size->pop.mpi_communication);
        if (openmp)
            printf(" %5.0f %%", 100 * size->pop.openmp_parallel);
        putchar('\n');
    }
}

static struct tf_phrase marked_time(double ns, bool estimated)
{
    return tf_phrase("%s%s", estimated ? "~" : "", tf_time(ns).text);
}

static void print_functions(const struct tf_scaling *study, bool all)
{
    size_t last = study->sizes.count - 1, shown = 0;
    const struct tf_scaling_size *sizes = study->sizes.at;
    bool any_estimated = false;
    if (study->functions.count == 0) {
        puts("\nNo function stops scaling.");
        return;
    }
    printf("\nFunctions that stop scaling, by their exclusive time beyond the ideal on %s\n"
           "%10s %7s %11s %11s %10s  function\n",
           tf_plural(sizes[last].cpus, "CPU").text, "cost", "of run",
           tf_phrase("on %" PRIu64, sizes[0].cpus).text,
           tf_phrase("on %" PRIu64, sizes[last].cpus).text, "stops at");
    TF_EACH (function, study->functions) {
        const struct tf_function_time *times = function->row->runs;
        bool estimated = times[0].estimated || times[last].estimated;
        if (!all && shown++ == SHOWN_BY_DEFAULT) {
            printf("and %zu more; --all lists them\n", study->functions.count - SHOWN_BY_DEFAULT);
            break;
        }
        printf("%10s %5.0f %% %11s %11s %10s  ", marked_time(function->cost, estimated).text,
               100 * function->cost / sizes[last].time,
               marked_time(times[0].time, times[0].estimated).text,
               marked_time(times[last].time, times[last].estimated).text,
               function->stops <= last ? tf_plural(sizes[function->stops].cpus, "CPU").text : "-");
        tf_put_line_text(
            stdout, all ? function->row->name : tf_short_name(function->row->name, NAME_WIDTH).text,
            "");
        putchar('\n');
        any_estimated |= estimated;
    }
    puts("Each is on the thread where it takes longest, so a wait and its cause are both listed.");
    if (any_estimated)
        puts("~ an estimate, from samples or throttling");
}

void tf_print_scaling(const struct tf_scaling *study, bool assumed, bool all)
{
    printf("%s: %s scaling%s\n", tf_short_name(study->sizes.at->run.profile->program, 40).text,
           study->weak ? "weak" : "strong",
           assumed ? " is assumed; use --weak if the problem grows with the CPUs" : "");
    print_sizes(study);
    print_factors(study);
    print_functions(study, all);
    if (study->notes.count)
        puts("\nNotes");
    TF_EACH (note, study->notes)
        printf("  - %s\n", *note);
}
