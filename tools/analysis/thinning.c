#include "analysis/thinning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/windows.h"

/* Twice what the detail may reach beyond a window, since steps differ in length. */
#define MARGIN_STEPS 2U

/* Where two meet, the later one holds. */
enum zone { THINNED, UNKNOWN, TYPICAL, SLOW, ZONE_N };

struct zone_edge {
    uint64_t time;
    enum zone zone;
    int change; /* in the number of stretches of that zone that are open */
};

typedef TF_ARRAY(struct zone_edge) edge_list;

static double rate_of(const struct tf_summary *summary, enum tf_stream stream)
{
    double one_in = 1;
    TF_EACH (reduction, summary->reductions)
        if (reduction->dropped == TF_DROPPED_FROM_STREAM &&
            strcmp(reduction->name, tf_stream_name(stream)) == 0)
            one_in = fmax(one_in, (double)reduction->amount);
    return one_in;
}

/* The steps beside a slow one may be slow too. But one that takes much of the run must not hide the
 * rest of it. */
static uint64_t margin_of(const struct tf_profile *profile, const struct tf_summary_window *window)
{
    if (window->slow)
        return MARGIN_STEPS * MAX(window->usual, MIN(window->slowest, profile->duration / 200));
    return window->steps ? MARGIN_STEPS * (window->to - window->from) / window->steps : 0;
}

static void add_stretch(edge_list *edges, uint64_t from, uint64_t to, enum zone zone)
{
    *TF_APPEND(*edges) = (struct zone_edge){from, zone, 1};
    *TF_APPEND(*edges) = (struct zone_edge){to, zone, -1};
}

static int by_time(const void *left, const void *right)
{
    const struct zone_edge *a = left, *b = right;
    TF_ORDER_BY(a->time, b->time);
    return 0;
}

/* The run from time 0 on. Each edge has the zone that begins there. */
static edge_list divide_run(const struct tf_profile *profile)
{
    edge_list edges = {0};
    *TF_APPEND(edges) = (struct zone_edge){0, THINNED, 1};
    TF_EACH (window, profile->summary->windows) {
        uint64_t margin = margin_of(profile, window);
        add_stretch(&edges, window->from - MIN(margin, window->from), window->to + margin, UNKNOWN);
        if (window->slow || !tf_window_lacks_ranks(profile, window))
            add_stretch(&edges, window->from, window->to, window->slow ? SLOW : TYPICAL);
    }
    tf_sort(edges.at, edges.count, sizeof *edges.at, by_time);
    int open[ZONE_N] = {0};
    TF_EACH (edge, edges) {
        open[edge->zone] += edge->change;
        for (edge->zone = SLOW; edge->zone != THINNED && open[edge->zone] <= 0;)
            edge->zone--;
    }
    return edges;
}

struct tf_thinning tf_thinning_of(const struct tf_profile *profile, enum tf_stream stream,
                                  uint64_t first, uint64_t last)
{
    if (!profile->summary)
        return (struct tf_thinning){.one_in = 1};
    struct tf_thinning thinning = {.one_in = rate_of(profile->summary, stream)};
    if (thinning.one_in <= 1)
        return thinning;
    edge_list edges = divide_run(profile);
    double time[ZONE_N] = {0};
    for (size_t i = 0; i < edges.count; i++) {
        uint64_t from = MAX(edges.at[i].time, first);
        uint64_t to = i + 1 < edges.count ? MIN(edges.at[i + 1].time, last) : last;
        time[edges.at[i].zone] += from < to ? (double)(to - from) : 0;
    }
    double known = time[THINNED] + time[TYPICAL], scale = known > 0 ? 1 + time[UNKNOWN] / known : 1;
    const double weights[ZONE_N] = {
        [THINNED] = scale * thinning.one_in, [UNKNOWN] = known <= 0, [TYPICAL] = scale, [SLOW] = 1};
    TF_EACH (edge, edges)
        *TF_APPEND(thinning.stretches) =
            (struct tf_weighted_stretch){edge->time, weights[edge->zone]};
    free(edges.at);
    return thinning;
}

void tf_thinning_free(struct tf_thinning *thinning)
{
    free(thinning->stretches.at);
}

double tf_thinning_weight(const struct tf_thinning *thinning, uint64_t time)
{
    size_t low = 0;
    for (size_t high = thinning->stretches.count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(thinning->stretches.at[middle].from <= time ? &low : &high) = middle;
    }
    return thinning->stretches.count ? thinning->stretches.at[low].weight : 1;
}
