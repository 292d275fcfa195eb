/* Writes the table of image/series.h. When it is full, the two neighbours that are shortest
 * together become one interval, so all stay about equally long however long the run. */
#ifndef TF_MONITOR_SERIES_ROWS_H
#define TF_MONITOR_SERIES_ROWS_H

#include "image/series.h"

struct tf_rows {
    struct tf_series *series;
    uint32_t count;
    uint8_t order[TF_SERIES_MAX_ROWS]; /* the rows in use by time, and then the free ones */
};

/* The shape of a table for `room` bytes. `*size` is what it takes, which may be more. */
struct tf_series tf_rows_plan(size_t room, size_t *size);
/* `series` is a planned table, followed by zeros. */
void tf_rows_init(struct tf_rows *rows, struct tf_series *series);

/* A row of zeros to fill in, all but its `end`; then tf_rows_publish adds it as the latest. */
struct tf_interval *tf_rows_open(struct tf_rows *rows);
void tf_rows_publish(struct tf_rows *rows, uint64_t end);

/* Gives `share` a place in `row` if its exclusive time is among the highest so far. */
void tf_rows_offer(const struct tf_series *series, struct tf_interval *row, struct tf_share share);

#endif
