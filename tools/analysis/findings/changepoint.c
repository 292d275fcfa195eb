#include "analysis/findings/changepoint.h"

#include <math.h>
#include <sys/param.h>

/* Intervals are joined into blocks of about equal length, so that the parts of a step even out. */
#define MOST_BLOCKS 24U
#define FEWEST_BLOCKS 6U
#define COARSE_BLOCKS 9
#define WARM_UP 0.1
#define EXPLAINED 0.7
#define RAMP_MARGIN 0.03 /* by which a ramp must explain more than a step */
/* Of the mean ratio. It is added to each, so that a function may be absent from a block. */
#define FLOOR 0.05

struct blocks {
    size_t count, starts[MOST_BLOCKS + 1];
    double values[MOST_BLOCKS]; /* logarithms, so that noise weighs alike at all levels */
};

/* A model of the values: flat, but higher by a step or a ramp from block `first` up to `end`. */
struct rise_fit {
    size_t first, end;
    double explained; /* the share of their variance */
};

static double ratio_in(const struct tf_paced_series *series, struct tf_series_segment segment)
{
    return tf_sum_over(series->time, segment) / tf_sum_over(series->progress, segment);
}

static struct tf_series_segment intervals_of(const struct blocks *blocks, size_t first, size_t end)
{
    return (struct tf_series_segment){blocks->starts[first], blocks->starts[end]};
}

static struct blocks make_blocks(const struct tf_paced_series *series,
                                 struct tf_series_segment range, double count,
                                 double least_progress)
{
    struct blocks blocks = {.starts = {range.first}};
    double wanted = tf_sum_over(series->lengths, range) / count, length = 0, progress = 0;
    for (size_t i = range.first; i < range.end && blocks.count < MOST_BLOCKS; i++) {
        length += series->lengths[i];
        progress += series->progress[i];
        if (length + series->lengths[i] / 4 >= wanted && progress >= least_progress) {
            blocks.starts[++blocks.count] = i + 1;
            length = progress = 0;
        }
    }
    blocks.starts[blocks.count] = range.end;
    for (size_t i = 0; i < blocks.count; i++)
        blocks.values[i] = log(ratio_in(series, intervals_of(&blocks, i, i + 1)) +
                               FLOOR * ratio_in(series, range) + 1e-9);
    return blocks;
}

static void try_fit(const struct blocks *blocks, size_t first, size_t end, bool is_ramp,
                    struct rise_fit *best)
{
    double n = (double)blocks->count, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        double model = i < first || i >= end ? 0 : is_ramp ? (double)(i + 1 - first) : 1;
        double value = blocks->values[i] - blocks->values[0];
        x += model, xx += model * model, xy += model * value;
        y += value, yy += value * value;
    }
    double covariance = xy - x * y / n;
    if (covariance <= 0)
        return;
    double explained = covariance * covariance / ((xx - x * x / n) * (yy - y * y / n));
    if (explained > best->explained)
        *best = (struct rise_fit){first, end, explained};
}

/* The edge near the start of a block that best parts ratios below `middle` from those above it.
 * `sign` is 1 if they rise there, and -1 if they fall. */
static size_t find_edge(const struct tf_paced_series *series, const struct blocks *blocks,
                        size_t block, double middle, int sign)
{
    if (block == blocks->count)
        return blocks->starts[block];
    size_t edge = blocks->starts[block];
    double sum = 0, least = INFINITY;
    for (size_t i = blocks->starts[block - 1]; i + 1 < blocks->starts[block + 1]; i++) {
        sum += sign * (series->time[i] - middle * series->progress[i]);
        if (sum < least) {
            least = sum;
            edge = i + 1;
        }
    }
    return edge;
}

static bool fit_rise(const struct tf_paced_series *series, struct tf_series_segment range,
                     double wanted, double least_progress, struct tf_rise *rise)
{
    struct blocks blocks = make_blocks(series, range, wanted, least_progress);
    size_t count = blocks.count;
    if (count < FEWEST_BLOCKS)
        return false;
    struct rise_fit step = {0}, ramp = {0};
    for (size_t first = 1; first + 2 <= count; first++) {
        if (first + count / 3 + 2 <= count)
            try_fit(&blocks, first, count, true, &ramp);
        for (size_t end = first + 2; end <= count; end++)
            if (end == count || end > first + 2)
                try_fit(&blocks, first, end, false, &step);
    }
    if (fmax(step.explained, ramp.explained) < EXPLAINED || !step.end)
        return false;
    double low = ratio_in(series, intervals_of(&blocks, 0, step.first));
    double high = ratio_in(series, intervals_of(&blocks, step.first, step.end));
    double middle = (sqrt(low * high) + (low + high) / 2) / 2;
    rise->edge = find_edge(series, &blocks, step.first, middle, 1);
    rise->is_steady = ramp.explained > step.explained + RAMP_MARGIN;
    if (rise->is_steady) {
        size_t eighth = MAX(count / 8, 1);
        rise->low = intervals_of(&blocks, 0, MAX(ramp.first, eighth));
        rise->high = intervals_of(&blocks, count - eighth, count);
        rise->all = intervals_of(&blocks, ramp.first > 1 ? ramp.first : 0, count);
        return true;
    }
    rise->low = (struct tf_series_segment){range.first, rise->edge};
    rise->all = rise->high =
        (struct tf_series_segment){rise->edge, find_edge(series, &blocks, step.end, middle, -1)};
    return tf_sum_over(series->lengths, rise->low) >= WARM_UP * tf_sum_over(series->lengths, range);
}

/* In a block with few samples or units of progress, one more or less hides a rise. Larger blocks
 * then show it. */
bool tf_find_rise(const struct tf_paced_series *series, struct tf_series_segment range,
                  struct tf_rise *rise)
{
    double least = series->least_progress;
    double coarse = fmin(4 * least, tf_sum_over(series->progress, range) / (2 * COARSE_BLOCKS));
    return fit_rise(series, range, MOST_BLOCKS, least, rise) ||
           fit_rise(series, range, COARSE_BLOCKS, fmax(least, coarse), rise);
}
