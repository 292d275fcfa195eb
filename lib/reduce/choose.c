#include "reduce/choose.h"

#include <sys/param.h>

#include "reduce/anchors.h"

/* The room is shared by this many samples, or by fewer if each would have too few bins: the first
 * and the last bin of each partition and thread are only partly in the window. */
#define MOST_SAMPLES 96U
#define FEWEST_SAMPLES 56U
#define SAMPLES_OF_THREADS 12U /* for very many */
#define FEWEST_BINS 16U
#define BINS_PER_OPEN_BIN 4U
#define LEAST_ROOM 256U

#define ARCHIVE_BYTES_PER_BYTE 6U
#define STEPS_IN_MEAN 256U
#define MEAN_BITS 8U

/* A window that may have been dropped since. */
struct handle {
    struct tf_window *window;
    uint16_t priority;
};

static struct chooser {
    uint64_t trace_bytes;
    bool is_choosing;

    /* Of the steps of the present kind. The means are of logarithms, which no outlier sways. */
    uint64_t steps, positions, bins;
    int32_t mean_ticks, mean_positions;
    uint64_t least_usual;

    struct handle sample;   /* that the last step is in */
    uint64_t ahead;         /* the positions up to its anchor */
    uint64_t sample_bins;   /* from there on */
    struct handle slow;     /* that the last step was the slow one of */
    uint64_t previous_from; /* of the last step, if that is still held; or 0 */
} self;

void tf_choose_init(const struct tf_policy *policy)
{
    self.trace_bytes = tf_trace_bytes(policy->trace_size);
    self.sample.window = self.slow.window = NULL;
    self.steps = self.previous_from = 0;
    self.is_choosing = false;
    bool wanted = policy->windows;
    for (unsigned i = 0; i < policy->stage_count; i++)
        wanted &= policy->stages[i].strategy == TF_STRATEGY_DURATION;
    uint32_t count = MIN(MAX(tf_buffer.header->bin_count / 16, 64), TF_MAX_WINDOWS);
    tf_windows_start(wanted ? count : 0);
}

static uint32_t room_in_buffer(void)
{
    uint32_t bins = tf_buffer.header->bin_count;
    return bins - MIN(tf_buffer_lasting(), bins);
}

static uint64_t room_in_archive(void)
{
    const struct tf_header *header = tf_buffer.header;
    uint64_t ranks = MAX(TF_LOAD(header->ranks), 1);
    return (self.trace_bytes ?: UINT64_MAX) / (ranks * header->bin_size * ARCHIVE_BYTES_PER_BYTE);
}

uint32_t tf_window_room(void)
{
    return (uint32_t)MIN(room_in_buffer(), MAX(room_in_archive(), LEAST_ROOM));
}

uint32_t tf_window_bins(void)
{
    uint32_t room = room_in_buffer();
    uint32_t bins = MIN(BINS_PER_OPEN_BIN * tf_buffer.open_count, room / FEWEST_SAMPLES);
    bins = MAX(MAX(bins, room / MOST_SAMPLES), MIN(FEWEST_BINS, room / 4));
    uint32_t of_others =
        tf_buffer.open_count - tf_buffer.open_count / MAX(tf_buffer.writer_count, 1);
    bins = MAX(bins, MIN(2 * of_others, room / SAMPLES_OF_THREADS));
    return (uint32_t)MIN(bins, room_in_archive() / FEWEST_SAMPLES + 1);
}

/* It is linear between the powers of two. `value` is not 0. */
static uint32_t logarithm(uint64_t value)
{
    unsigned whole = tf_log2(value);
    return whole << TF_LOG_BITS | (uint32_t)(value << (63 - whole) << 1 >> (64 - TF_LOG_BITS));
}

static uint64_t power(uint32_t log)
{
    uint64_t mantissa = 1U << TF_LOG_BITS | (log & ((1U << TF_LOG_BITS) - 1));
    return mantissa << (63 - TF_LOG_BITS) >> (63 - (log >> TF_LOG_BITS));
}

static void add_to_mean(int32_t *mean, uint64_t value)
{
    *mean += ((int32_t)(logarithm(value) << MEAN_BITS) - *mean) /
             (int32_t)MIN(self.steps, STEPS_IN_MEAN);
}

static uint64_t usual_ticks(void)
{
    return power((uint32_t)self.mean_ticks >> MEAN_BITS);
}

/* Beside steps, a stretch counts for an eighth of its time: it is mostly of the start-up. */
static uint16_t priority_of(const struct tf_step *step, struct tf_anchor anchor)
{
    int32_t spacing = step->is_whole ? (self.mean_ticks - self.mean_positions) / (1 << MEAN_BITS)
                                     : (int32_t)(TF_STRETCH_SHIFT - 3) << TF_LOG_BITS;
    int32_t priority = (int32_t)anchor.worth + spacing;
    return (uint16_t)MIN(MAX(priority, 1), UINT16_MAX);
}

static bool is_there(struct handle handle)
{
    return handle.window && handle.window->priority == handle.priority;
}

static void extend(struct tf_window *window, const struct tf_step *step)
{
    tf_window_extend(window, step->to);
    window->steps += step->is_whole && window->steps < UINT32_MAX;
}

/* A priority never changes, so a new sample takes that of the best anchor that it expects to reach
 * in its first half. Without that, each better one would cut it short. */
static void open_sample(const struct tf_step *step, uint32_t wanted_bins)
{
    uint64_t reach = self.positions * wanted_bins / (2 * self.bins + 2);
    struct tf_anchor anchor = tf_best_anchor(step->first, step->last + reach);
    struct tf_window window = {.from = tf_held_from(),
                               .to = step->to,
                               .usual = step->is_whole ? usual_ticks() : 0,
                               .steps = step->is_whole,
                               .priority = priority_of(step, anchor)};
    self.sample = (struct handle){tf_window_open(TF_WINDOW_SAMPLE, &window), window.priority};
    self.ahead = anchor.position - MIN(anchor.position, step->last);
    self.sample_bins = tf_held_bins();
}

/* Returns the priority of the sample that the step is in, or 0. */
static uint16_t choose_sample(const struct tf_step *step)
{
    uint16_t priority = priority_of(step, tf_best_anchor(step->first, step->last));
    bool follows = is_there(self.sample);
    if (!follows && priority < tf_windows_floor(TF_WINDOW_SAMPLE)) {
        self.sample.window = NULL;
        return 0;
    }
    uint32_t wanted_bins = tf_window_bins();
    if (!follows || step->is_first || self.sample_bins >= wanted_bins ||
        (!self.ahead && priority > self.sample.priority)) {
        open_sample(step, wanted_bins);
        return self.sample.window ? self.sample.priority : 0;
    }
    extend(self.sample.window, step);
    if (self.ahead && !(self.ahead -= MIN(self.ahead, step->last - step->first + 1)))
        self.sample_bins = 0;
    self.sample_bins += tf_held_bins();
    return self.sample.priority;
}

/* Returns the priority of the step as a slow one, or 0. */
static uint16_t choose_slow(const struct tf_step *step, uint64_t ticks)
{
    self.slow.window = NULL;
    if (!step->is_whole || self.steps < 2 || ticks <= self.least_usual)
        return 0;
    struct tf_window window = {.from = self.previous_from ?: tf_held_from(),
                               .to = step->to,
                               .usual = usual_ticks(),
                               .slowest = ticks,
                               .steps = self.previous_from ? 2 : 1,
                               .priority = (uint16_t)logarithm(ticks - self.least_usual)};
    self.slow = (struct handle){tf_window_open(TF_WINDOW_SLOW, &window), window.priority};
    return self.slow.window ? window.priority : 0;
}

void tf_choose_step(const struct tf_step *step)
{
    /* A signal handler has jumped out of here, and a window may be listed without its bins. */
    if (self.is_choosing) {
        tf_windows_stop();
        return;
    }
    self.is_choosing = true;
    TF_IN_ORDER();
    uint64_t ticks = step->to - tf_held_from() + 1, positions = step->last - step->first + 1;
    if (step->is_first || !self.steps) {
        self.steps = self.positions = self.bins = 0;
        self.least_usual = UINT64_MAX;
    }
    self.steps++;
    self.positions += positions;
    self.bins += tf_held_bins();

    /* Ranks may blame neighbouring steps for one delay, and a step of ours may be out of phase with
     * the user's. So a slow step takes both its neighbours along, if they are small. */
    bool is_small = tf_held_bins() <= tf_window_bins() / 2;
    uint16_t claims[TF_WINDOW_REASON_N] = {0, 0};
    if (is_small && is_there(self.slow)) {
        extend(self.slow.window, step);
        claims[TF_WINDOW_SLOW] = self.slow.priority;
    }
    uint16_t slow = choose_slow(step, ticks);
    claims[TF_WINDOW_SLOW] = MAX(claims[TF_WINDOW_SLOW], slow);

    add_to_mean(&self.mean_ticks, ticks);
    add_to_mean(&self.mean_positions, positions);
    self.least_usual = MIN(self.least_usual, usual_ticks());
    claims[TF_WINDOW_SAMPLE] = choose_sample(step);

    is_small &= step->is_whole;
    self.previous_from = is_small ? tf_held_from() : 0;
    tf_windows_end_step(step->to, claims, slow, is_small);
    tf_held_set_usual(step->begins_next ? usual_ticks() : 0);
    TF_IN_ORDER();
    self.is_choosing = false;
}
