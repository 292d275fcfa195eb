#include "monitor/series/rows.h"

#include <string.h>
#include <sys/param.h>

#include "base/assert.h"

struct tf_series tf_rows_plan(size_t room, size_t *size)
{
    static const struct tf_series plans[] = {
        {TF_SERIES_MAX_ROWS, TF_SERIES_MAX_LANES, TF_SERIES_MAX_SHARES, 0},
        {TF_SERIES_MAX_ROWS, 18, 24, 0},
        {96, 10, 20, 0},
        {64, 6, 16, 0},
        {48, 3, 12, 0},
        {36, 3, 8, 0},
    };
    const struct tf_series *plan = plans, *smallest = plans + sizeof plans / sizeof *plans - 1;
    while ((*size = sizeof *plan + plan->rows * tf_series_row_size(plan)) > room && plan < smallest)
        plan++;
    return *plan;
}

void tf_rows_init(struct tf_rows *rows, struct tf_series *series)
{
    *rows = (struct tf_rows){.series = series};
    for (uint32_t i = 0; i < series->rows; i++)
        rows->order[i] = (uint8_t)i;
}

static struct tf_interval *row_at(const struct tf_rows *rows, uint32_t place)
{
    TF_ASSERT(place < rows->series->rows);
    return (struct tf_interval *)((char *)(rows->series + 1) +
                                  rows->order[place] * tf_series_row_size(rows->series));
}

void tf_rows_offer(const struct tf_series *series, struct tf_interval *row, struct tf_share share)
{
    struct tf_share *shares = tf_shares_of(series, row);
    uint32_t place = series->shares - 1;
    if (share.exclusive <= shares[place].exclusive)
        return;
    for (; place > 0 && shares[place - 1].exclusive < share.exclusive; place--)
        shares[place] = shares[place - 1];
    shares[place] = share;
}

static const struct tf_share *find_share(const struct tf_series *series,
                                         const struct tf_interval *row, uint32_t region)
{
    const struct tf_share *shares = tf_shares_of(series, row);
    for (uint32_t i = 0; i < series->shares; i++)
        if (shares[i].region == region && shares[i].exclusive > 0)
            return &shares[i];
    return NULL;
}

static void add_up(const struct tf_series *series, struct tf_interval *sum,
                   const struct tf_interval *early, const struct tf_interval *late)
{
    sum->start = early->start;
    sum->starved = early->starved + late->starved;
    sum->paths = MAX(early->paths, late->paths);
    for (uint32_t lane = 0; lane < series->lanes; lane++)
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            tf_lanes_of(sum)[lane].time[activity] =
                tf_lanes_of(early)[lane].time[activity] + tf_lanes_of(late)[lane].time[activity];
    for (uint32_t i = 0; i < series->shares; i++) {
        struct tf_share share = tf_shares_of(series, early)[i];
        const struct tf_share *again = find_share(series, late, share.region);
        if (share.exclusive > 0 && again) {
            share.exclusive += again->exclusive;
            share.calls += again->calls;
        }
        tf_rows_offer(series, sum, share);
        share = tf_shares_of(series, late)[i];
        if (!find_share(series, early, share.region))
            tf_rows_offer(series, sum, share);
    }
}

struct tf_interval *tf_rows_open(struct tf_rows *rows)
{
    return memset(row_at(rows, rows->count), 0, tf_series_row_size(rows->series));
}

static void merge_shortest(struct tf_rows *rows)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i + 1 < rows->count; i++)
        if (row_at(rows, i + 1)->end - row_at(rows, i)->start <
            row_at(rows, best + 1)->end - row_at(rows, best)->start)
            best = i;
    struct tf_interval *early = row_at(rows, best), *late = row_at(rows, best + 1);
    struct tf_interval *sum = tf_rows_open(rows);
    add_up(rows->series, sum, early, late);
    /* In this order, for a reader of the image after a crash. */
    TF_RELEASE(sum->end, late->end);
    TF_RELEASE(early->end, (uint64_t)0);
    TF_RELEASE(late->end, (uint64_t)0);

    uint8_t *order = rows->order, freed[2] = {order[best], order[best + 1]};
    order[best] = order[rows->count];
    memmove(order + best + 1, order + best + 2, rows->count - best - 2);
    memcpy(order + --rows->count, freed, sizeof freed);
}

void tf_rows_publish(struct tf_rows *rows, uint64_t end)
{
    TF_RELEASE(row_at(rows, rows->count)->end, end);
    if (++rows->count == rows->series->rows - 1)
        merge_shortest(rows);
}
