/* tracefit diff. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare.h"
#include "analysis/efficiency.h"
#include "analysis/studies/regression.h"
#include "analysis/windows.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/text.h"
#include "read/profile/load.h"
#include "settings/units.h"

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
    printf("%-22s %12s %12s\n", "ranks", tf_count(tf_ranks_present(runs[0])).text,
           tf_count(tf_ranks_present(runs[1])).text);
    print_share("parallel efficiency", a.parallel, b.parallel);
    print_share("MPI load balance", a.mpi_load_balance, b.mpi_load_balance);
    print_share("MPI communication", a.mpi_communication, b.mpi_communication);
    print_share("OpenMP efficiency", a.openmp_parallel, b.openmp_parallel);
}

static void print_changes(const struct tf_change *changes, size_t count, bool all)
{
    size_t shown = all ? SIZE_MAX : SHOWN_BY_DEFAULT;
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
        struct tf_phrase calls = tf_phrase("%s%s", change->calls_estimated ? "~" : "",
                                           relative(change->calls[0], change->calls[1]).text);
        printf("%10s %10s %11s %8s %8s  ", tf_time(change->time[0]).text,
               tf_time(change->time[1]).text, step.text,
               relative(change->time[0], change->time[1]).text,
               change->uncounted ? "-" : calls.text);
        tf_put_name(stdout, change->name, all ? SIZE_MAX : NAME_WIDTH);
        putchar('\n');
        estimated |= change->estimated;
        if (shown == 1 && change + 1 < changes + count)
            printf("and %zu more; --all lists them\n", count - (size_t)(change + 1 - changes));
    }
    if (estimated)
        puts("~ an estimate: the function was throttled or sampled, or calls one that was");
}

static void print_run(const char *label, const char *path, const struct tf_profile *profile)
{
    printf("%-7s %s%s\n", label, path,
           !profile->summary            ? " (only the calls in its timeline)"
           : profile->summary->complete ? ""
                                        : " (not a complete run)");
}

static void print_growth(const struct tf_growth *growth, bool all)
{
    const char *mark = growth->estimated ? "~" : "";
    fputs("  ", stdout);
    tf_put_name(stdout, growth->function ? growth->function : "the run",
                all ? SIZE_MAX : NAME_WIDTH);
    printf(": %s%s to %s%s, %s; noise could explain %s\n", mark, tf_time(growth->before).text, mark,
           tf_time(growth->after).text, relative(growth->before, growth->after).text,
           tf_time(growth->noise).text);
}

/* Returns the exit status. */
static int print_verdict(struct tf_profile *const runs[2], double limit, bool all)
{
    struct tf_phrase obstacle = tf_why_incomparable(runs);
    if (*obstacle.text)
        return tf_complain(TF_EXIT_NO_VERDICT, "the runs are not comparable: %s", obstacle.text);
    struct tf_regressions verdict = tf_judge_regression(runs, limit);
    bool regressed = verdict.run.regressed || verdict.functions.count;
    printf("\n%s above %g %%. These times leave out start-up and the wait for a CPU.\n",
           regressed ? "REGRESSION" : "No regression", 100 * limit);
    if (verdict.run.regressed || !regressed)
        print_growth(&verdict.run, all);
    TF_EACH (function, verdict.functions)
        print_growth(function, all);
    if (!regressed && verdict.run.noise > limit * verdict.run.before)
        printf("Noise would hide a slowdown of up to %.0f %%. Longer runs on an idle machine show "
               "more.\n",
               ceil(100 * verdict.run.noise / verdict.run.before));
    free(verdict.functions.at);
    return regressed ? TF_EXIT_FAILURE : TF_EXIT_OK;
}

struct diff_request {
    bool all;
    bool judges; /* by `limit`, a share */
    double limit;
};

/* Returns the exit status. */
static int compare(const struct diff_request *request, const char *before, const char *after)
{
    struct tf_profile *runs[2] = {tf_profile_load(before)};
    if (!runs[0] || !(runs[1] = tf_profile_load(after))) {
        tf_profile_free(runs[0]);
        return request->judges ? TF_EXIT_NO_VERDICT : TF_EXIT_FAILURE;
    }
    print_run("before:", before, runs[0]);
    print_run("after:", after, runs[1]);
    print_totals(runs);
    tf_changes changes = tf_compare_functions(runs);
    print_changes(changes.at, changes.count, request->all);
    int status = request->judges ? print_verdict(runs, request->limit, request->all) : TF_EXIT_OK;
    free(changes.at);
    tf_profile_free(runs[0]);
    tf_profile_free(runs[1]);
    return status;
}

/* A machine that is slow all through one run misleads one pair, but seldom most of them. */
static int judge_pairs(const struct diff_request *request, char **paths, int pairs)
{
    int regressions = 0;
    for (int pair = 0; pair < pairs; pair++) {
        int status = compare(request, paths[pair], paths[pairs + pair]);
        if (status == TF_EXIT_NO_VERDICT)
            return status;
        regressions += status == TF_EXIT_FAILURE;
        fputs(pairs > 1 ? "\n" : "", stdout);
    }
    bool regressed = 2 * regressions > pairs;
    if (pairs > 1)
        printf("Verdict: %s, with a regression in %d of %d pairs.\n",
               regressed ? "FAILED" : "passed", regressions, pairs);
    if (fflush(stdout) != 0 || ferror(stdout))
        return tf_complain(TF_EXIT_NO_VERDICT, "cannot write to standard output: %s",
                           strerror(errno));
    return regressed ? TF_EXIT_FAILURE : TF_EXIT_OK;
}

static int run(int argc, char **argv)
{
    const char *fail_above = NULL;
    struct diff_request request = {0};
    const struct tf_flag flags[] = {
        {"--all", .given = &request.all}, {"--fail-above", .value = &fail_above}, {0}};
    int count = tf_read_flags(argc, argv, flags);
    if (count < 0)
        return TF_EXIT_USAGE;
    if (count < 2)
        return tf_usage("diff needs two traces; see 'tracefit diff --help'");
    if (count > 2 && (!fail_above || count % 2))
        return tf_usage("diff takes two traces, or with --fail-above as many before as after, and "
                        "'%s' is one too many; put blanks inside quotes",
                        argv[fail_above ? count : 3]);
    if (!fail_above)
        return compare(&request, argv[1], argv[2]);
    if (!tf_parse_share(fail_above, &request.limit))
        return tf_usage("--fail-above: '%s' is not a percentage with its sign, such as 5%%",
                        fail_above);
    request.judges = true;
    return judge_pairs(&request, argv + 1, count / 2);
}

TF_COMMAND(
    90, "diff", "[--all] [--fail-above PERCENT] DIR1 DIR2", "Show what changed between two runs",
    "Compares duration, efficiencies, and each function's time and calls per rank.\n\n"
    "  --all                 list every function that differs, with its whole name\n"
    "  --fail-above PERCENT  exit 1 if the run, or a function that matters, is slower in\n"
    "                        DIR2 by more than this, such as 5%, and than noise explains;\n"
    "                        exit 3 if the runs cannot be read or compared\n\n"
    "On a machine whose speed varies, give --fail-above several runs of each version, as in\n"
    "OLD1 OLD2 OLD3 NEW1 NEW2 NEW3. It then fails if most of the pairs do.\n",
    run)
