#include "analysis/findings/changepoint.h"

#include <stdlib.h>

#include "common/memory.h"

#define LEAST_INTERVALS 3U
#define LEAST_SHARE 0.08
#define WARM_UP 0.1
#define EXPLAINED 0.7
/* Scatter is measured between this many blocks, so that the phases of a time step even out. */
#define BLOCKS 16U

struct prefix_sum {
    double length, amount;
};

static struct prefix_sum between(const struct prefix_sum *sums, size_t first, size_t end)
{
    return (struct prefix_sum){sums[end].length - sums[first].length,
                               sums[end].amount - sums[first].amount};
}

static double scatter(const struct prefix_sum *sums, size_t first, size_t end, size_t block,
                      double mean)
{
    double squares = 0;
    for (size_t next; first < end; first = next) {
        next = first + 2 * block > end ? end : first + block;
        struct prefix_sum part = between(sums, first, next);
        double deviation = part.amount / part.length - mean;
        squares += part.length * deviation * deviation;
    }
    return squares;
}

bool tf_find_step_change(const double *lengths, const double *amounts,
                         struct tf_series_segment range, int sign,
                         struct tf_series_segment *segment)
{
    if (range.end < range.first + 3 * LEAST_INTERVALS)
        return false;
    size_t count = range.end - range.first;
    struct prefix_sum *sums = tf_allocate(count + 1, sizeof *sums);
    for (size_t i = 0; i < count; i++)
        sums[i + 1] = (struct prefix_sum){sums[i].length + lengths[range.first + i],
                                          sums[i].amount + amounts[range.first + i]};
    struct prefix_sum all = sums[count];
    struct tf_series_segment best = {0};
    double explained = 0, inside = 0, outside = 0;
    for (size_t first = LEAST_INTERVALS; first < count; first++) {
        if (sums[first].length < WARM_UP * all.length)
            continue;
        for (size_t end = first + LEAST_INTERVALS; end <= count; end++) {
            struct prefix_sum part = between(sums, first, end);
            double rest = all.length - part.length;
            double in = part.amount / part.length, out = (all.amount - part.amount) / rest;
            double squares = (in - out) * (in - out) * part.length * rest / all.length;
            if (sign * (in - out) > 0 && squares > explained &&
                part.length >= LEAST_SHARE * all.length) {
                best = (struct tf_series_segment){first, end};
                explained = squares, inside = in, outside = out;
            }
        }
    }
    size_t block = (count + BLOCKS - 1) / BLOCKS;
    double left = scatter(sums, 0, best.first, block, outside) +
                  scatter(sums, best.first, best.end, block, inside) +
                  scatter(sums, best.end, count, block, outside);
    free(sums);
    *segment = (struct tf_series_segment){range.first + best.first, range.first + best.end};
    return explained > 0 && explained >= EXPLAINED * (explained + left);
}
