/* A lane's strip: the run in equal cells, each with what the thread mostly did then. It counts all
 * calls of the trace, so the view from afar is true however many the page drops.
 *
 * A cell is encoded as the percentage of useful time, the region with most of that, and the same
 * two for time in MPI and OpenMP. */
#ifndef TF_HTML_STRIP_H
#define TF_HTML_STRIP_H

#include "commands/report/html/catalog.h"
#include "commands/report/html/values.h"

struct tf_strip {
    const struct tf_catalog *catalog;
    uint32_t cells;
    double cell_length;

    uint32_t cell;       /* the one being added up */
    uint64_t start, end; /* the whole ns in it, once it has any time */
    double *times;       /* in it, by entry */
    TF_ARRAY(uint32_t) touched;
    tf_varints varints;
};

/* The more lanes there are, the fewer cells each has. */
struct tf_strip tf_strip_new(const struct tf_catalog *catalog, uint32_t lanes, uint64_t duration);
void tf_strip_free(struct tf_strip *strip);

/* `entry` was the innermost call for a time. Times come in order. */
void tf_strip_spread(struct tf_strip *strip, uint32_t entry, double from, double to);

/* The same. Most times lie within the cell, and are not their function's first there. */
static inline void tf_strip_add(struct tf_strip *strip, uint32_t function, uint64_t from,
                                uint64_t to)
{
    uint32_t entry = tf_catalog_entry(strip->catalog, function);
    if (from >= strip->start && to <= strip->end && strip->times[entry] > 0)
        strip->times[entry] += (double)(int64_t)(to - from);
    else
        tf_strip_spread(strip, entry, (double)from, (double)to);
}

/* Gives the strip, and starts that of the next lane. */
json_t *tf_strip_take(struct tf_strip *strip);

#endif
