#include "commands/report/html/strip.h"

#include <math.h>
#include <stdlib.h>

#define ALL_CELLS 400000U
#define MOST_CELLS 4096U

struct tf_strip tf_strip_new(const struct tf_catalog *catalog, uint32_t lanes, uint64_t duration)
{
    uint32_t cells = lanes > ALL_CELLS / MOST_CELLS ? ALL_CELLS / lanes : MOST_CELLS;
    return (struct tf_strip){.catalog = catalog,
                             .cells = cells,
                             .cell_length = (double)duration / cells,
                             .times = tf_allocate(catalog->others + 1, sizeof(double))};
}

void tf_strip_free(struct tf_strip *strip)
{
    free(strip->times);
    free(strip->touched.at);
    free(strip->varints.at);
}

static void finish_cell(struct tf_strip *strip)
{
    struct {
        double sum, most;
        uint32_t leader;
    } parts[2] = {0};
    TF_EACH (entry, strip->touched) {
        bool waits = tf_catalog_waits(strip->catalog, *entry);
        parts[waits].sum += strip->times[*entry];
        if (strip->times[*entry] > parts[waits].most) {
            parts[waits].most = strip->times[*entry];
            parts[waits].leader = *entry;
        }
        strip->times[*entry] = 0;
    }
    for (unsigned i = 0; i < 2; i++) {
        tf_varints_add(&strip->varints, (uint64_t)lround(100 * parts[i].sum / strip->cell_length));
        tf_varints_add(&strip->varints, parts[i].leader);
    }
    strip->touched.count = 0;
    strip->cell++;
}

void tf_strip_spread(struct tf_strip *strip, uint32_t entry, double from, double to)
{
    for (; strip->cell < strip->cells; finish_cell(strip)) {
        double start = strip->cell * strip->cell_length, end = start + strip->cell_length;
        double time = fmin(to, end) - fmax(from, start);
        if (time > 0) {
            if (strip->times[entry] == 0)
                *TF_APPEND(strip->touched) = entry;
            strip->times[entry] += time;
        }
        if (to <= end) {
            strip->start = (uint64_t)ceil(fmin(start, 0x1p62));
            strip->end = (uint64_t)fmin(end, 0x1p62);
            break;
        }
    }
}

json_t *tf_strip_take(struct tf_strip *strip)
{
    while (strip->cell < strip->cells)
        finish_cell(strip);
    strip->cell = 0;
    return tf_varints_take(&strip->varints);
}
