#include "analysis/windows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static int by_slowness(const void *left, const void *right)
{
    const struct tf_summary_window *a = left, *b = right;
    TF_ORDER_BY(b->slowest, a->slowest);
    TF_ORDER_BY(b->to - b->from, a->to - a->from);
    TF_ORDER_BY(a->from, b->from);
    return 0;
}

/* The one in the middle, then those at the quarters, the eighths and so on. */
static void append_spread(tf_window_list *list, const tf_window_list *by_time)
{
    bool *taken = tf_allocate(by_time->count, sizeof *taken);
    for (size_t parts = 2; parts <= 4 * by_time->count; parts *= 2)
        for (size_t part = 1; part < parts; part += 2) {
            size_t index = part * by_time->count / parts;
            if (!taken[index])
                *TF_APPEND(*list) = by_time->at[index];
            taken[index] = true;
        }
    free(taken);
}

tf_window_list tf_windows_by_interest(const struct tf_profile *profile)
{
    tf_window_list list = {0}, with_steps = {0}, without = {0};
    TF_EACH (window, profile->windows) {
        tf_window_list *kind = window->slow ? &list : window->steps ? &with_steps : &without;
        *TF_APPEND(*kind) = *window;
    }
    tf_sort(list.at, list.count, sizeof *list.at, by_slowness);
    append_spread(&list, &with_steps);
    append_spread(&list, &without);
    free(with_steps.at);
    free(without.at);
    return list;
}

uint64_t tf_ranks_present(const struct tf_profile *profile)
{
    uint64_t present = 0;
    TF_EACH (rank, profile->ranks)
        present += !rank->missing;
    return present;
}

bool tf_window_lacks_ranks(const struct tf_profile *profile, const struct tf_summary_window *window)
{
    return window->ranks && window->ranks < profile->part.recorded_ranks;
}

struct tf_phrase tf_describe_window(const struct tf_summary_window *window)
{
    struct tf_phrase length = tf_time((double)(window->to - window->from));
    double slowest = (double)window->slowest, usual = (double)window->usual;
    if (window->slow && usual > 0)
        return tf_phrase("a slow step of %s, %.*fx the usual %s", tf_time(slowest).text,
                         slowest < 9.95 * usual, slowest / usual, tf_time(usual).text);
    if (window->slow)
        return tf_phrase("%s around a slow step", length.text);
    if (window->steps)
        return tf_phrase("%s in %s", tf_plural(window->steps, "typical step").text, length.text);
    return tf_phrase("a stretch of %s", length.text);
}

struct tf_phrase tf_describe_windows(const struct tf_profile *profile)
{
    uint64_t slow = 0, covered = 0, reached = profile->part.from;
    TF_EACH (window, profile->windows) {
        slow += window->slow;
        uint64_t to = MAX(MIN(window->to, profile->part.to), reached);
        covered += to - MIN(MAX(window->from, reached), to);
        reached = to;
    }
    uint64_t typical = profile->windows.count - slow;
    double share = 100 * (double)covered / fmax(1, tf_time_held(profile));
    return tf_phrase("%s%s%s, %s %% of the %s",
                     slow ? tf_phrase("%s slow", tf_count(slow).text).text : "",
                     slow && typical ? " and " : "",
                     typical ? tf_phrase("%s typical", tf_count(typical).text).text : "",
                     share < 0.05 ? "under 0.1" : tf_phrase("%.*f", share < 9.95, share).text,
                     profile->part.cuts_time ? "part" : "run");
}
