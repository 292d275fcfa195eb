#include "image/strategies.h"

/* No band up to here needs a run of more than some weeks. Those above are for selected records. */
#define LAST_BAND 48U

#define STREAM_CLASS(id, name, class_, share) TF_CLASS_##class_,
#define STREAM_SHARE(id, name, class_, share) share,
static const uint8_t stream_class[] = {TF_STREAMS(STREAM_CLASS)};
static const uint8_t stream_share[] = {TF_STREAMS(STREAM_SHARE)};

static uint64_t size_of_rows(const struct tf_question *question, unsigned first_row,
                             unsigned row_count)
{
    uint64_t size = 0;
    for (unsigned row = first_row; row < first_row + row_count; row++)
        size += question->sizes[row];
    return size;
}

static uint64_t size_of_calls(const struct tf_question *question)
{
    struct tf_axes axes = question->axes;
    return size_of_rows(question, TF_FIRST_CALL_ROW, tf_row_count(axes) - TF_FIRST_CALL_ROW);
}

/* Halves the rate of the stream that is furthest over its share, unless the calls are further over
 * theirs. So each gets its share when it needs it, and the others use it meanwhile. */
static bool thin_a_stream(const struct tf_question *question, struct tf_cut *cut,
                          struct tf_reduction_step *step)
{
    uint64_t largest = size_of_calls(question), its_share = 100;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        its_share -= stream_share[stream];

    unsigned chosen = TF_STREAM_N;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++) {
        uint64_t size = question->sizes[stream];
        if (cut->stream_band[stream] < LAST_BAND &&
            size * its_share > largest * stream_share[stream]) {
            chosen = stream;
            largest = size;
            its_share = stream_share[stream];
        }
    }
    if (chosen == TF_STREAM_N)
        return false;
    step->stream = (uint8_t)chosen;
    step->value = ++cut->stream_band[chosen];
    return true;
}

static uint64_t size_of_class(const struct tf_question *question, unsigned class_)
{
    struct tf_axes axes = question->axes;
    uint64_t size = class_ >= TF_FIRST_CALL_CLASS
                        ? size_of_rows(question, tf_class_row(axes, class_), axes.depths)
                        : 0;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        size += stream_class[stream] == class_ ? question->sizes[stream] : 0;
    return size;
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
            another_remains |= (question->classes_seen & ~cut->closed_classes) >> class_ & 1;
        else if (size_of_class(question, class_))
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

/* Goes straight to the greatest depth that has filled a bin. */
static bool by_depth(const struct tf_question *question, uint64_t bound, struct tf_cut *cut,
                     struct tf_reduction_step *step)
{
    if (thin_a_stream(question, cut, step))
        return true;
    struct tf_axes axes = question->axes;
    uint64_t least = bound ? bound : 1;
    for (unsigned depth = cut->depths; depth-- > least;) {
        for (unsigned class_ = TF_FIRST_CALL_CLASS; class_ < TF_CLASS_N; class_++) {
            if (question->sizes[tf_class_row(axes, class_) + depth]) {
                step->value = cut->depths = (uint8_t)depth;
                return true;
            }
        }
    }
    return false;
}

static bool by_duration(const struct tf_question *question, uint64_t bound, struct tf_cut *cut,
                        struct tf_reduction_step *step)
{
    if (thin_a_stream(question, cut, step))
        return true;
    uint64_t resolution = UINT64_C(2) << cut->band;
    if (!size_of_calls(question) || cut->band >= LAST_BAND || (bound && resolution > bound))
        return false;
    step->value = ++cut->band;
    return true;
}

struct tf_axes tf_policy_axes(const struct tf_policy *policy)
{
    struct tf_axes axes = {.classes = 1, .depths = 1, .band_fold = 7};
    for (unsigned i = 0; i < policy->stage_count; i++) {
        if (policy->stages[i].strategy == TF_STRATEGY_CLASS)
            axes.classes = TF_CALL_CLASS_N;
        else if (policy->stages[i].strategy == TF_STRATEGY_DEPTH)
            axes.depths = TF_MAX_DEPTHS;
        else if (policy->stages[i].strategy == TF_STRATEGY_DURATION)
            axes.band_fold = 0;
    }
    return axes;
}

/* False if the stage can drop no more. */
static bool follow(const struct tf_question *question, struct tf_stage stage, struct tf_cut *cut,
                   struct tf_reduction_step *step)
{
    switch (stage.strategy) {
    case TF_STRATEGY_CLASS:
        return by_class(question, cut, step);
    case TF_STRATEGY_DEPTH:
        return by_depth(question, stage.bound, cut, step);
    case TF_STRATEGY_DURATION:
        return by_duration(question, stage.bound ? (stage.bound * 1000 / question->tick_ps) | 1 : 0,
                           cut, step);
    default:
        return false;
    }
}

/* Every step starts at the first stage: one that had nothing to drop may have something now. */
struct tf_reduction_step tf_widen_cut(const struct tf_question *question, struct tf_cut *cut)
{
    struct tf_reduction_step step = {question->now, 0, 0, TF_STREAM_N, 0, 0};
    for (unsigned i = 0; i < question->policy->stage_count; i++) {
        step.strategy = (uint8_t)question->policy->stages[i].strategy;
        if (follow(question, question->policy->stages[i], cut, &step))
            return step;
    }
    step.strategy = TF_STRATEGY_OCCURRENCE;
    cut->full_time = question->now;
    return step;
}
