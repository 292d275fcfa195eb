#include "reduce/reduce.h"

#include "base/clock.h"
#include "reduce/strategies.h"

static const struct tf_policy *policy;

struct tf_axes tf_reduce_axes(const struct tf_policy *chosen)
{
    struct tf_axes axes = {.classes = 1, .depths = 1, .band_fold = 7};
    for (unsigned i = 0; i < chosen->stage_count; i++)
        if (tf_strategies[chosen->stages[i].strategy].unfold)
            tf_strategies[chosen->stages[i].strategy].unfold(&axes);
    return axes;
}

void tf_reduce_init(const struct tf_policy *chosen)
{
    policy = chosen;
}

/* Every step starts at the first stage: one that had nothing to drop may have something now. */
static struct tf_reduction_step advance(struct tf_cut *cut, uint64_t now)
{
    for (unsigned i = 0;; i++) {
        struct tf_stage stage = {TF_STRATEGY_OCCURRENCE, 0};
        if (i < policy->stage_count)
            stage = policy->stages[i];
        struct tf_question question = {policy, stage.bound, now};
        if (stage.strategy == TF_STRATEGY_DURATION && stage.bound)
            question.bound = tf_ns_to_ticks(stage.bound) | 1;
        struct tf_reduction_step step = {now, 0, (uint8_t)stage.strategy, TF_STREAM_N, 0, 0};
        if (tf_strategies[stage.strategy].advance(&question, cut, &step))
            return step;
    }
}

/* Passing over empty bands is one step to the user. A full log keeps its last entry current. */
static void log_step(struct tf_reduction_step step)
{
    struct tf_header *header = tf_buffer.header;
    unsigned place = header->step_count;
    if (place) {
        const struct tf_reduction_step *last = &header->steps[place - 1];
        if (place == TF_MAX_STEPS ||
            (!last->bins && last->time == step.time && last->strategy == step.strategy &&
             last->stream == step.stream))
            place--;
    }
    header->steps[place] = step;
    TF_IN_ORDER();
    header->step_count = place + 1;
}

void tf_reduce(struct tf_writer *writer, uint64_t now)
{
    struct tf_cut cut = tf_buffer.header->cut;
    while (!tf_buffer_room() && !cut.full_time) {
        uint32_t free_before = tf_buffer.free_count;
        struct tf_reduction_step step = advance(&cut, now);
        tf_buffer_cut(&cut);
        tf_writer_sweep(writer);
        step.bins = tf_buffer.free_count - free_before;
        log_step(step);
    }
}
