/* tracefit diff. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare.h"
#include "analysis/efficiency.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/text.h"
#include "read/profile/load.h"

#define SHOWN_BY_DEFAULT 15
#define NAME_WIDTH 44

static struct tf_phrase relative(double before, double after)
{
    if (before == after)
        return tf_phrase("same");
    if (before == 0 || after == 0)
        return tf_phrase("%s", before == 0 ? "new" : "gone");
    if (after >= 10 * before)
        return tf_phrase("%.0fx", after / before);
    return tf_phrase("%+.*f %%", fabs(after / before - 1) < 0.1, 100 * (after / before - 1));
}

static void print_share(const char *label, double before, double after)
{
    if (before < 0.9995 || after < 0.9995)
        printf("%-22s %10.1f %% %10.1f %%  %+.1f points\n", label, 100 * before, 100 * after,
               100 * (after - before));
}

static void print_totals(struct tf_profile *const runs[2])
{
    struct tf_efficiency a = tf_run_efficiency(runs[0]), b = tf_run_efficiency(runs[1]);
    double before = (double)runs[0]->duration, after = (double)runs[1]->duration;
    printf("\n%-22s %12s %12s\n", "", "before", "after");
    printf("%-22s %12s %12s  %s\n", "duration", tf_time(before).text, tf_time(after).text,
           relative(before, after).text);
    printf("%-22s %12zu %12zu\n", "ranks", runs[0]->ranks.count, runs[1]->ranks.count);
    print_share("parallel efficiency", a.parallel, b.parallel);
    print_share("MPI load balance", a.mpi_load_balance, b.mpi_load_balance);
    print_share("MPI communication", a.mpi_communication, b.mpi_communication);
    print_share("OpenMP efficiency", a.openmp_parallel, b.openmp_parallel);
}

static void print_changes(const struct tf_change *changes, size_t count, size_t shown)
{
    bool estimated = false;
    if (count == 0) {
        puts("\nNo function's time or calls differ.");
        return;
    }
    printf(
        "\nExclusive time per rank, the largest change first\n%10s %10s %11s %8s %8s  function\n",
        "before", "after", "difference", "time", "calls");
    for (const struct tf_change *change = changes; change < changes + count && shown;
         change++, shown--) {
        struct tf_phrase step = tf_phrase("%s%s%s", change->estimated ? "~" : "",
                                          tf_time_difference(change) > 0 ? "+" : "",
                                          tf_time(tf_time_difference(change)).text);
        printf("%10s %10s %11s %8s %8s  %s\n", tf_time(change->time[0]).text,
               tf_time(change->time[1]).text, step.text,
               relative(change->time[0], change->time[1]).text,
               relative(change->calls[0], change->calls[1]).text,
               tf_short_name(change->name, NAME_WIDTH).text);
        estimated |= change->estimated;
        if (shown == 1 && change + 1 < changes + count)
            printf("and %zu more; --all lists them\n", count - (size_t)(change + 1 - changes));
    }
    if (estimated)
        puts("~ an estimate: the function was throttled or sampled, or calls one that was "
             "throttled");
}

static void print_run(const char *label, const char *path, const struct tf_profile *profile)
{
    printf("%-7s %s%s\n", label, path,
           !profile->summary            ? " (only the calls in its timeline)"
           : profile->summary->complete ? ""
                                        : " (not a complete run)");
}

static int run(int argc, char **argv)
{
    const char *paths[2];
    bool all = false;
    if (!tf_read_arguments(argc, argv, (struct tf_flag[]){{"--all", .given = &all}, {0}}, paths, 2,
                           "two traces"))
        return TF_EXIT_USAGE;
    struct tf_profile *runs[2] = {tf_profile_load(paths[0])};
    if (!runs[0] || !(runs[1] = tf_profile_load(paths[1]))) {
        tf_profile_free(runs[0]);
        return TF_EXIT_FAILURE;
    }
    print_run("before:", paths[0], runs[0]);
    print_run("after:", paths[1], runs[1]);
    print_totals(runs);
    tf_changes changes = tf_compare_functions(runs);
    print_changes(changes.at, changes.count, all ? SIZE_MAX : SHOWN_BY_DEFAULT);
    free(changes.at);
    tf_profile_free(runs[0]);
    tf_profile_free(runs[1]);
    return TF_EXIT_OK;
}

TF_COMMAND(90, "diff", "[--all] DIR1 DIR2", "Show what changed between two runs",
           "Compares duration, efficiencies, and each function's time and calls per rank.\n\n"
           "  --all  list every function that differs\n",
           run)
