#include "commands/report/html/lost.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "commands/report/html/values.h"
#include "common/text.h"

#define MOST_BARS 16U
#define MOST_PATHS 6U
#define MOST_CALLERS 8U

static json_t *rounded(double ns)
{
    return tf_page_count((uint64_t)(fmax(ns, 0) + 0.5));
}

static json_t *list_spent(const struct tf_spent *spent, double ranks)
{
    json_t *list = tf_page_pack("[]");
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        tf_page_add(list, rounded(spent->on[i] / ranks));
    return list;
}

/* The mean of those from `first` to `last` that the profile holds. */
static void add_bar(json_t *bars, const struct tf_profile *profile, const struct tf_lost_time *lost,
                    size_t first, size_t last, const char *why)
{
    struct tf_spent sum = {0};
    double held = 0;
    for (size_t rank = first; rank <= last; rank++) {
        held += !profile->ranks.at[rank].missing;
        for (unsigned i = 0; i < TF_SPENT_N; i++)
            sum.on[i] += lost->ranks[rank].on[i];
    }
    if (held > 0)
        tf_page_add(bars,
                    tf_page_pack("{so so ss so}", "first", tf_page_count(first), "last",
                                 tf_page_count(last), "why", why, "spent", list_spent(&sum, held)));
}

/* Where neighbours share a bar, the two extremes get their own too, or one rank would not show. */
static json_t *list_bars(const struct tf_profile *profile, const struct tf_lost_time *lost)
{
    size_t count = profile->ranks.count, held = 0, most = 0, least = 0;
    for (size_t rank = 0; rank < count; rank++) {
        if (profile->ranks.at[rank].missing)
            continue;
        double useful = lost->ranks[rank].on[TF_SPENT_USEFUL];
        most = !held || useful > lost->ranks[most].on[TF_SPENT_USEFUL] ? rank : most;
        least = !held || useful < lost->ranks[least].on[TF_SPENT_USEFUL] ? rank : least;
        held++;
    }
    json_t *bars = tf_page_pack("[]");
    size_t block = held <= MOST_BARS ? 1 : (count - 1) / MOST_BARS + 1;
    for (size_t first = 0; first < count; first += block)
        add_bar(bars, profile, lost, first, MIN(first + block, count) - 1, "");
    if (block > 1) {
        add_bar(bars, profile, lost, most, most, "busiest");
        add_bar(bars, profile, lost, least, least, "idlest");
    }
    return bars;
}

/* Frees `paths`. */
static json_t *list_paths(const struct tf_catalog *catalog, const struct tf_waiting *waiting,
                          tf_path_list paths)
{
    json_t *list = tf_page_pack("[]");
    for (size_t i = 0; i < MIN(paths.count, MOST_PATHS); i++) {
        const struct tf_traced_path *times = &waiting->times[paths.at[i]];
        json_t *regions = tf_page_pack("[]"), *path = tf_page_pack("{so}", "regions", regions);
        for (uint32_t at = paths.at[i]; at != TF_NONE && json_array_size(regions) <= MOST_CALLERS;
             at = waiting->tree.paths.at[at].parent) {
            uint32_t function = waiting->tree.paths.at[at].function;
            if (function != TF_NONE)
                tf_page_add(regions, tf_page_count(tf_catalog_entry(catalog, function)));
        }
        tf_page_set(path, "critical", rounded(times->critical));
        tf_page_set(path, "mean", rounded(times->mean));
        tf_page_set(path, "caused", rounded(times->caused));
        tf_page_set(path, "indirect", rounded(times->indirect));
        if (times->delay != TF_NONE) {
            const struct tf_delay *delay = &waiting->delays.list.at[times->delay];
            tf_page_set(path, "delay",
                        tf_page_pack("{so so}", "rank", tf_page_count(delay->rank), "call",
                                     tf_page_count(tf_catalog_entry(catalog, delay->call))));
        }
        tf_page_add(list, path);
    }
    free(paths.at);
    return list;
}

json_t *tf_page_lost_time(const struct tf_catalog *catalog, const struct tf_waiting *waiting)
{
    bool traced = waiting->covered > 0;
    json_t *kinds = tf_page_pack("[]"), *lost = tf_page_pack("{so}", "kinds", kinds);
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        tf_page_add(kinds, tf_page_pack("{ss ss}", "name", tf_spending_name(i), "words",
                                        tf_spending_words(i)));
    tf_page_set(lost, "elapsed", rounded(waiting->lost.elapsed));
    tf_page_set(lost, "job", list_spent(&waiting->lost.job, 1));
    tf_page_set(lost, "bars", list_bars(catalog->profile, &waiting->lost));
    tf_page_set(lost, "traced", json_string(traced ? tf_describe_traced(waiting).text : ""));
    tf_page_set(lost, "causes",
                list_paths(catalog, waiting,
                           traced ? tf_paths_that_cause_waits(waiting) : (tf_path_list){0}));
    tf_page_set(
        lost, "critical",
        list_paths(catalog, waiting, traced ? tf_critical_paths(waiting) : (tf_path_list){0}));
    return lost;
}
