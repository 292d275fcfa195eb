#include "record/selective/burst.h"

#include "record/core/region.h"
#include "record/core/stack.h"
#include "record/selective/request.h"

/* A program without long phases still gets a summary this often: about 10 ms. */
#define LONGEST_SUMMARY (UINT64_C(1) << 21)

/* In place of an activity: inside an MPI or OpenMP call that is shown for itself. */
#define SHOWN TF_ACTIVITY_N

enum burst_phase { COMPUTE, BETWEEN };

static uint64_t threshold;
static struct tf_region *regions[2];

void tf_burst_set_threshold(uint64_t ns)
{
    TF_STORE(threshold, tf_ns_to_ticks(ns));
}

static struct tf_region *region_of(struct tf_thread_state *state, enum burst_phase phase)
{
    struct tf_region *region = TF_ACQUIRE(regions[phase]);
    if (!region) {
        struct tf_region_spec spec = {.name =
                                          phase == COMPUTE ? TF_BURST_NAME : TF_BETWEEN_BURSTS_NAME,
                                      .class_ = TF_CLASS_USER,
                                      .role = TF_ROLE_ARTIFICIAL};
        region = tf_region_define(state, &spec);
        TF_RELEASE(regions[phase], region);
    }
    return region;
}

/* A phase is on no path: its time is that of the calls which it stands for. */
static void write_phase(struct tf_thread_state *state, struct tf_frame *parent,
                        enum burst_phase phase, struct tf_call *call, uint64_t weight)
{
    struct tf_region *region = region_of(state, phase);
    TF_FETCH_ADD(region->untimed, 1);
    parent->weight |= weight;
    if (state->pinning && (tf_thread_request(state) & TF_REQUEST_LEVEL) >= TF_DETAIL_BURST)
        weight |= TF_PINNED;
    unsigned row = tf_class_row(tf_buffer.header->axes, TF_CLASS_USER);
    if (weight < TF_LOAD(tf_buffer.thresholds[row]))
        return;
    struct tf_path path;
    tf_short_code(region->id, &path.code, &path.code_bits);
    call->path = &path;
    tf_write_call(state, row, weight, call);
    call->path = NULL;
}

/* With the weight of the burst that follows it, the two are dropped together. */
static void write_summary(struct tf_thread_state *state, struct tf_frame *parent, uint64_t end,
                          uint64_t weight)
{
    static const uint8_t names[] = {TF_ATTRIBUTE_MPI_CALLS, TF_ATTRIBUTE_MPI_TIME,
                                    TF_ATTRIBUTE_OPENMP_CALLS, TF_ATTRIBUTE_OPENMP_TIME};
    struct tf_burst *burst = &state->burst;
    if (end <= burst->since)
        return;
    uint64_t attributes[2 * TF_BURST_SUM_N];
    struct tf_call call = {NULL, end, end - burst->since, attributes, 0, 0};
    for (unsigned pair = 0; pair < TF_BURST_SUM_N; pair += 2) {
        if (!burst->sums[pair] && !burst->sums[pair + 1])
            continue;
        for (unsigned i = pair; i < pair + 2; i++) {
            attributes[2 * call.attribute_count] = names[i];
            attributes[2 * call.attribute_count++ + 1] = burst->sums[i];
            burst->sums[i] = 0;
        }
    }
    if (call.attribute_count || call.span >= TF_LOAD(threshold))
        write_phase(state, parent, BETWEEN, &call, call.span | weight);
    burst->since = end + 1;
}

/* Accounts for the time since the activity last changed. */
static void end_activity(struct tf_thread_state *state, struct tf_frame *parent)
{
    struct tf_burst *burst = &state->burst;
    uint64_t now = state->stored.now, start = burst->changed, span = now - start;
    burst->changed = now;
    if (burst->activity == TF_ACTIVITY_MPI) {
        burst->sums[TF_BURST_MPI_TIME] += span;
    } else if (burst->activity == TF_ACTIVITY_OPENMP_WAIT) {
        burst->sums[TF_BURST_OPENMP_TIME] += span;
    } else if (burst->activity == SHOWN) {
        burst->since = now;
    } else if (burst->activity == TF_ACTIVITY_USEFUL && span >= TF_LOAD(threshold) && span > 2) {
        write_summary(state, parent, start, span);
        struct tf_call call = {NULL, now - 1, span - 2, NULL, 0, 0};
        write_phase(state, parent, COMPUTE, &call, span);
        burst->since = now;
    }
}

static void cut(struct tf_thread_state *state, struct tf_frame *parent)
{
    end_activity(state, parent);
    write_summary(state, parent, state->stored.now - 1, 0);
    state->burst.since = state->stored.now + 1;
}

void tf_burst_cut(struct tf_thread_state *state)
{
    cut(state, state->stored.top);
}

static bool is_shown(const struct tf_thread_state *state, const struct tf_frame *frame)
{
    return tf_frame_is_shown(tf_buffer.header->axes, &state->stored, frame, frame->path);
}

static uint8_t activity_of(const struct tf_thread_state *state, const struct tf_frame *frame)
{
    const struct tf_region *region = tf_at(frame->path->region);
    if (!region || region->activity == TF_ACTIVITY_USEFUL)
        return TF_ACTIVITY_USEFUL;
    return is_shown(state, frame) ? SHOWN : region->activity;
}

void tf_burst_begin(struct tf_thread_state *state)
{
    struct tf_burst *burst = &state->burst;
    tf_set_own(state, TF_OWN_BURSTS, true);
    burst->began = burst->changed = state->stored.now;
    burst->since = state->stored.now + 1;
    burst->activity = activity_of(state, state->stored.top);
}

void tf_burst_end(struct tf_thread_state *state)
{
    tf_burst_cut(state);
    tf_set_own(state, TF_OWN_BURSTS, false);
    for (unsigned i = 0; i < TF_BURST_SUM_N; i++)
        state->burst.sums[i] = 0;
    /* A phase may reach across the start of these, so no later level may show them. */
    for (struct tf_frame *frame = state->stored.top;
         frame->parent && frame->start > state->burst.began; frame = frame->parent)
        if (!(frame->exit_flags & TF_EXIT_SHOWN))
            tf_frame_add_exit_flag(frame, TF_EXIT_HIDDEN);
}

static bool is_summed(const struct tf_region *region)
{
    enum tf_paradigm paradigm = tf_classes[region->class_].paradigm;
    return paradigm == TF_PARADIGM_OPENMP || paradigm == TF_PARADIGM_MPI;
}

void tf_burst_enter(struct tf_thread_state *state, struct tf_frame *frame)
{
    const struct tf_region *region = tf_at(frame->path->region);
    if (is_shown(state, frame)) {
        cut(state, frame->parent);
        tf_frame_add_exit_flag(frame, TF_EXIT_SHOWN);
    } else if (is_summed(region)) {
        end_activity(state, frame->parent);
        state->burst
            .sums[region->class_ == TF_CLASS_OPENMP ? TF_BURST_OPENMP_CALLS : TF_BURST_MPI_CALLS]++;
    } else {
        return;
    }
    state->burst.activity = activity_of(state, frame);
}

void tf_burst_leave(struct tf_thread_state *state, struct tf_frame *frame)
{
    if (is_shown(state, frame)) {
        cut(state, frame);
    } else if (is_summed(tf_at(frame->path->region))) {
        end_activity(state, frame);
        if (state->stored.now - state->burst.since >= LONGEST_SUMMARY)
            write_summary(state, frame, state->stored.now, 0);
    } else {
        return;
    }
    state->burst.activity = activity_of(state, frame->parent);
}
