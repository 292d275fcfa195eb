#include "commands/report/waits_text.h"

#include <stdlib.h>

#include "commands/report/rows.h"

#define LINE_WIDTH 100
#define LEAST_SHARE 0.005
#define MOST_ROWS 8U
#define MOST_RANKS 16U
#define CALLERS_SHOWN 2U

void tf_print_lost_time(const struct tf_analysis *analysis)
{
    const struct tf_lost_time *lost = &analysis->found.waiting.lost;
    if (lost->job.on[TF_SPENT_USEFUL] >= (1 - LEAST_SHARE) * lost->elapsed)
        return;
    int column = printf("\nThe time went to %s %.0f %%", tf_spending_words(TF_SPENT_USEFUL),
                        100 * lost->job.on[TF_SPENT_USEFUL] / lost->elapsed);
    for (unsigned i = TF_SPENT_USEFUL + 1; i < TF_SPENT_N; i++) {
        double share = lost->job.on[i] / lost->elapsed;
        struct tf_phrase part = tf_phrase("%s ~%.0f %%", tf_spending_words(i), 100 * share);
        if (share < LEAST_SHARE)
            continue;
        if (column + 3 + (int)strlen(part.text) > LINE_WIDTH)
            column = printf(",\n  %s", part.text);
        else
            column += printf(", %s", part.text);
    }
    putchar('\n');
}

static void print_ranks(const struct tf_analysis *analysis, bool all)
{
    static const char *const heads[TF_SPENT_N] = {"useful",  "sender", "receiver", "collect.",
                                                  "barrier", "lock",   "idle",     "transfer",
                                                  "runtime", "files",  "no CPU"};
    const struct tf_profile *profile = analysis->profile;
    const struct tf_waiting *waiting = &analysis->found.waiting;
    printf("\nEach rank's %s, in percent; all but the sums are estimates\n%6s",
           tf_time(waiting->lost.elapsed).text, "rank");
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        printf(" %*s", 1 + (int)strlen(heads[i]), heads[i]);
    puts(waiting->covered > 0 ? "  critical" : "");
    size_t shown = 0;
    for (size_t rank = 0; rank < profile->ranks.count && (all || shown < MOST_RANKS); rank++) {
        if (profile->ranks.at[rank].missing)
            continue;
        printf("%6zu", rank);
        for (unsigned i = 0; i < TF_SPENT_N; i++)
            printf(" %*.0f", 1 + (int)strlen(heads[i]),
                   100 * waiting->lost.ranks[rank].on[i] / waiting->lost.elapsed);
        if (waiting->covered > 0)
            printf(" %9.0f", 100 * waiting->critical_of_rank[rank] / waiting->lost.elapsed);
        putchar('\n');
        shown++;
    }
    tf_print_rest(analysis->overview.ranks, shown);
}

/* "relax < step < main" */
static void end_with_path(const struct tf_analysis *analysis, uint32_t index, bool all)
{
    const struct tf_profile_thread *tree = &analysis->found.waiting.tree;
    for (unsigned shown = 0; index != TF_NONE && (all || shown <= CALLERS_SHOWN); shown++) {
        fputs(shown ? " < " : "  ", stdout);
        tf_put_name(stdout, tf_path_name(analysis->profile, &tree->paths.at[index]),
                    all ? SIZE_MAX : TF_REPORT_NAME_WIDTH / (shown ? 2U : 1U));
        index = tree->paths.at[index].parent;
    }
    putchar('\n');
}

static void print_causes(const struct tf_analysis *analysis, bool all)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    tf_path_list paths = tf_paths_that_cause_waits(waiting);
    printf("\nCauses of waiting on the mean rank, from %s\n%11s %9s %7s  %-16s  path\n",
           tf_describe_traced(waiting).text, "waiting", "indirect", "rank", "mostly in");
    size_t shown = all || paths.count < MOST_ROWS ? paths.count : MOST_ROWS;
    for (size_t i = 0; i < shown; i++) {
        const struct tf_traced_path *times = &waiting->times[paths.at[i]];
        const struct tf_delay *delay = &waiting->delays.list.at[times->delay];
        printf("%11s %7.0f %% %7u  %-16s", tf_marked(true, tf_time(times->caused)).text,
               100 * times->indirect / times->caused, delay->rank,
               tf_short_name(analysis->profile->functions.at[delay->call].name, 40).text);
        end_with_path(analysis, paths.at[i], all);
    }
    tf_print_rest(paths.count, shown);
    free(paths.at);
}

static void print_critical_path(const struct tf_analysis *analysis, bool all)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    tf_path_list paths = tf_critical_paths(waiting);
    printf("\nThe critical path\n%11s %7s %11s  path\n", "on it", "share", "mean rank");
    size_t shown = all || paths.count < MOST_ROWS ? paths.count : MOST_ROWS;
    for (size_t i = 0; i < shown; i++) {
        const struct tf_traced_path *times = &waiting->times[paths.at[i]];
        printf("%11s %5.1f %% %11s", tf_marked(true, tf_time(times->critical)).text,
               100 * times->critical / waiting->lost.elapsed,
               tf_marked(true, tf_time(times->mean)).text);
        end_with_path(analysis, paths.at[i], all);
    }
    tf_print_rest(paths.count, shown);
    free(paths.at);
}

void tf_print_waits(const struct tf_analysis *analysis, bool all)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    if (waiting->lost.elapsed > 0)
        print_ranks(analysis, all);
    if (waiting->covered <= 0) {
        puts("\nNo waits were traced: ranks hardly wait, or no step was kept in full.");
        return;
    }
    print_causes(analysis, all);
    print_critical_path(analysis, all);
}
