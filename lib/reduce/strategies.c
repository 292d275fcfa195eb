#include "reduce/strategies.h"

/* No band up to here needs a run of more than some weeks. Those above are for selected records. */
#define LAST_BAND 48U

#define STREAM_CLASS(id, name, class_, share) TF_CLASS_##class_,
#define STREAM_SHARE(id, name, class_, share) share,
static const uint8_t stream_class[] = {TF_STREAMS(STREAM_CLASS)};
static const uint8_t stream_share[] = {TF_STREAMS(STREAM_SHARE)};

static uint64_t sealed_in(unsigned first_row, unsigned row_count)
{
    uint64_t bins = 0;
    for (unsigned row = first_row; row < first_row + row_count; row++)
        bins += tf_buffer.sealed[row];
    return bins;
}

static uint64_t sealed_calls(void)
{
    struct tf_axes axes = tf_buffer.header->axes;
    return sealed_in(TF_FIRST_CALL_ROW, tf_row_count(axes) - TF_FIRST_CALL_ROW);
}

/* Halves the rate of the stream that is furthest over its share, unless the calls are further over
 * theirs. So each gets its share when it needs it, and the others use it meanwhile. */
static bool thin_a_stream(struct tf_cut *cut, struct tf_reduction_step *step)
{
    uint64_t most_bins = sealed_calls(), its_share = 100;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        its_share -= stream_share[stream];

    unsigned chosen = TF_STREAM_N;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++) {
        uint64_t bins = tf_buffer.sealed[stream];
        if (cut->stream_band[stream] < LAST_BAND &&
            bins * its_share > most_bins * stream_share[stream]) {
            chosen = stream;
            most_bins = bins;
            its_share = stream_share[stream];
        }
    }
    if (chosen == TF_STREAM_N)
        return false;
    step->stream = (uint8_t)chosen;
    step->value = ++cut->stream_band[chosen];
    return true;
}

static bool by_occurrence(const struct tf_question *question, struct tf_cut *cut,
                          struct tf_reduction_step *step)
{
    (void)step;
    cut->full_time = question->now;
    return true;
}

static void unfold_classes(struct tf_axes *axes)
{
    axes->classes = TF_CALL_CLASS_N;
}

static uint64_t sealed_of_class(unsigned class_)
{
    struct tf_axes axes = tf_buffer.header->axes;
    uint64_t bins =
        class_ >= TF_FIRST_CALL_CLASS ? sealed_in(tf_class_row(axes, class_), axes.depths) : 0;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        bins += stream_class[stream] == class_ ? tf_buffer.sealed[stream] : 0;
    return bins;
}

/* A class that has filled no bin is passed over: dropping it would gain nothing. The last class
 * that has is left to the next strategy, as the trace would else be empty. */
static bool by_class(const struct tf_question *question, struct tf_cut *cut,
                     struct tf_reduction_step *step)
{
    unsigned victim = TF_CLASS_N;
    bool another_remains = false;
    for (unsigned i = 0; i < TF_CLASS_N; i++) {
        unsigned class_ = question->policy->class_order[i];
        if (victim < TF_CLASS_N)
            another_remains |=
                (TF_LOAD(tf_buffer.classes_seen) & ~cut->closed_classes) >> class_ & 1;
        else if (sealed_of_class(class_))
            victim = class_;
    }
    if (!another_remains)
        return false;
    cut->closed_classes |= 1U << victim;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        if (stream_class[stream] == victim)
            cut->stream_band[stream] = TF_BANDS;
    step->value = (uint8_t)victim;
    return true;
}

static void unfold_depths(struct tf_axes *axes)
{
    axes->depths = TF_MAX_DEPTHS;
}

/* Goes straight to the greatest depth that has filled a bin. */
static bool by_depth(const struct tf_question *question, struct tf_cut *cut,
                     struct tf_reduction_step *step)
{
    if (thin_a_stream(cut, step))
        return true;
    struct tf_axes axes = tf_buffer.header->axes;
    uint64_t least = question->bound ? question->bound : 1;
    for (unsigned depth = cut->depths; depth-- > least;) {
        for (unsigned class_ = TF_FIRST_CALL_CLASS; class_ < TF_CLASS_N; class_++) {
            if (tf_buffer.sealed[tf_class_row(axes, class_) + depth]) {
                step->value = cut->depths = (uint8_t)depth;
                return true;
            }
        }
    }
    return false;
}

static void unfold_bands(struct tf_axes *axes)
{
    axes->band_fold = 0;
}

static bool by_duration(const struct tf_question *question, struct tf_cut *cut,
                        struct tf_reduction_step *step)
{
    if (thin_a_stream(cut, step))
        return true;
    uint64_t resolution = UINT64_C(2) << cut->band;
    if (!sealed_calls() || cut->band >= LAST_BAND ||
        (question->bound && resolution > question->bound))
        return false;
    step->value = ++cut->band;
    return true;
}

const struct tf_strategy_entry tf_strategies[TF_STRATEGY_N] = {
    [TF_STRATEGY_OCCURRENCE] = {NULL, by_occurrence},
    [TF_STRATEGY_CLASS] = {unfold_classes, by_class},
    [TF_STRATEGY_DEPTH] = {unfold_depths, by_depth},
    [TF_STRATEGY_DURATION] = {unfold_bands, by_duration},
};
