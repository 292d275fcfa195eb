#include "reduce/reduce.h"

#include <sys/param.h>

#include "base/clock.h"
#include "buffer/tables.h"
#include "image/strategies.h"
#include "reduce/census.h"
#include "reduce/choose.h"

/* With fewer bins than this for each thread, they would all be open and nearly empty. */
#define BINS_PER_WRITER 36U

static struct tf_policy *policy;

void tf_reduce_init(const struct tf_policy *chosen)
{
    policy = tf_table_alloc(sizeof *policy, TF_NEED_VITAL);
    /* A loop that the compiler does not turn into a call of libc. */
    for (size_t i = 0; i < sizeof *policy; i++)
        ((volatile char *)policy)[i] = ((const char *)chosen)[i];
    tf_buffer.header->sections[TF_SECTION_POLICY] = tf_ref_of(policy);
    tf_census_init();
    tf_choose_init(policy);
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

/* The bins that can be sealed and dropped. */
static uint32_t droppable_bins(void)
{
    uint32_t others = TF_LOAD(tf_buffer.reserve) + tf_buffer_lasting() + tf_buffer.open_count;
    return tf_buffer.header->bin_count - MIN(others, tf_buffer.header->bin_count);
}

static uint32_t room_for_windows(void)
{
    return MIN(tf_window_room(), droppable_bins());
}

/* Streams have their shares beside the calls. Where those must stay and windows are short of room,
 * the shares are halved: windows have records of the streams too. */
static const uint32_t *with_fewer_calls(uint32_t sizes[TF_FIRST_CALL_ROW + 1])
{
    for (unsigned row = 0; row < TF_FIRST_CALL_ROW; row++)
        sizes[row] = TF_LOAD(tf_buffer.sealed[row]);
    sizes[TF_FIRST_CALL_ROW] = MIN(tf_buffer.sealed[TF_FIRST_CALL_ROW], droppable_bins() / 4);
    return sizes;
}

/* Whether a run without windows would have closed the band below the cut by now. If so, closing the
 * next one leaves the resolution no more than twice as coarse as that run's. */
static bool may_close_band(void)
{
    unsigned band = tf_buffer.header->cut.band;
    uint64_t bins = band ? tf_census_from(band - 1) : UINT32_MAX;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        bins += tf_buffer.sealed[stream];
    return bins >= droppable_bins() + tf_buffer.open_count;
}

/* Whether to take `step` rather than drop a window. Windows get three quarters of their room if the
 * resolution allows it, and a quarter in any case: what they lose now would be missing when a later
 * step frees most of the buffer. */
static bool is_worth_taking(const struct tf_reduction_step *step,
                            const struct tf_windows_usage *usage)
{
    if (!usage->count[TF_WINDOW_SAMPLE] && !usage->count[TF_WINDOW_SLOW])
        return true;
    if (!tf_buffer.holds || step->strategy == TF_STRATEGY_OCCURRENCE)
        return false;
    uint32_t room = room_for_windows();
    if (usage->all - MIN(usage->all, tf_held_bins()) < room / 4 || usage->detail < room / 32)
        return true;
    return usage->all < room / 4 * 3 && (step->stream < TF_STREAM_N || may_close_band());
}

/* The slowest may take as much room as the samples, and more slow ones half as much. Those that are
 * hardly slow get a quarter: ranks seldom agree on them. */
static void drop_window(const struct tf_windows_usage *usage)
{
    const struct tf_window *slow = usage->least_slow;
    uint32_t count = usage->count[TF_WINDOW_SLOW];
    uint64_t factor = count > TF_SLOWEST ? 2 : count > 1;
    if (slow && slow->slowest < 2 * slow->usual)
        factor = 4;
    bool is_slow = !usage->count[TF_WINDOW_SAMPLE] ||
                   factor * usage->bins[TF_WINDOW_SLOW] > usage->bins[TF_WINDOW_SAMPLE];
    tf_windows_drop(is_slow ? TF_WINDOW_SLOW : TF_WINDOW_SAMPLE);
}

static void reduce_once(struct tf_writer *writer, uint64_t now)
{
    struct tf_header *header = tf_buffer.header;
    if (tf_windows_fade())
        return;
    struct tf_question question = {policy,
                                   header->axes,
                                   tf_buffer.sealed,
                                   TF_LOAD(tf_buffer.classes_seen),
                                   TF_LOAD(tf_clock.tick_ps),
                                   now};
    struct tf_windows_usage usage = tf_windows_usage();
    uint32_t sizes[TF_FIRST_CALL_ROW + 1];
    if (tf_buffer.holds && usage.all < room_for_windows() / 2 && !may_close_band())
        question.sizes = with_fewer_calls(sizes);
    struct tf_cut cut = header->cut;
    struct tf_reduction_step step = tf_widen_cut(&question, &cut);
    if (!is_worth_taking(&step, &usage)) {
        drop_window(&usage);
    } else if (tf_buffer.holds && cut.full_time) {
        tf_windows_stop();
    } else {
        uint32_t free_before = tf_buffer.free_count;
        tf_windows_cut(&cut);
        tf_writer_sweep(writer);
        /* What windows still have of it counts too. */
        step.bins = tf_buffer.free_count - free_before + tf_windows_usage().detail - usage.detail;
        log_step(step);
    }
}

bool tf_reduce_is_due(void)
{
    return (!tf_buffer_room() || (tf_buffer.holds && tf_lots_are_scarce())) && !tf_buffer_is_full();
}

void tf_reduce(struct tf_writer *writer, uint64_t now)
{
    if (tf_buffer.holds && tf_buffer.header->bin_count < BINS_PER_WRITER * tf_buffer.writer_count)
        tf_windows_stop();
    while (tf_buffer.holds && tf_lots_are_scarce()) {
        struct tf_windows_usage usage = tf_windows_usage();
        if (usage.count[TF_WINDOW_SAMPLE] || usage.count[TF_WINDOW_SLOW])
            drop_window(&usage);
        else
            tf_windows_stop();
    }
    for (tf_writer_sweep(writer); !tf_buffer_room() && !tf_buffer_is_full();
         tf_writer_sweep(writer))
        reduce_once(writer, now);
}
