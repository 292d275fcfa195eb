#include "record/selective/detail.h"

#include "arch/registers.h"
#include "patch/patch.h"
#include "record/core/stack.h"
#include "record/core/threads.h"
#include "record/selective/burst.h"
#include "record/selective/polls.h"

/* The records of level changes are never dropped, so they get 1/32 of the bins at most. */
#define BYTES_PER_CHANGE (32U * 8U)

#define BIT(number) (1U << (number))

static uint64_t keep_nothing[TF_THRESHOLD_N];
static int64_t changes_left;
static uint64_t changed_at; /* when tf_process last did */
static uint32_t raised_threads, off_switches;

void tf_detail_init(enum tf_detail base)
{
    for (unsigned row = 0; row < TF_THRESHOLD_N; row++)
        keep_nothing[row] = TF_NEVER;
    for (unsigned class_ = 0; class_ < TF_CLASS_N; class_++)
        tf_detail_caps[class_] = TF_DETAIL_FULL;
    changes_left =
        (int64_t)((uint64_t)tf_buffer.header->bin_count * tf_buffer.bin_size / BYTES_PER_CHANGE);
    tf_process.pinning = true;
    tf_process.detail = (uint8_t)base;
}

static unsigned higher(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

enum tf_detail tf_detail_of(const struct tf_thread_state *state)
{
    return TF_LOAD(tf_process.pauses)
               ? TF_DETAIL_FORCEOFF
               : higher(TF_LOAD(tf_process.detail), tf_thread_request(state) & TF_REQUEST_LEVEL);
}

static uint8_t streams_of(unsigned detail)
{
    if (detail < TF_DETAIL_ANNOTATE || detail > TF_DETAIL_FULL)
        return 0;
    unsigned streams = BIT(TF_STREAM_MARKER) | BIT(TF_STREAM_METRIC);
    if (detail < TF_DETAIL_FULL)
        return (uint8_t)streams;
    if (tf_detail_caps[TF_CLASS_MPI_P2P] == TF_DETAIL_FULL)
        streams |= BIT(TF_STREAM_MESSAGE) | BIT(TF_STREAM_COLLECTIVE);
    if (tf_detail_caps[TF_CLASS_OPENMP] == TF_DETAIL_FULL)
        streams |= BIT(TF_STREAM_TEAM);
    return (uint8_t)(streams | BIT(TF_STREAM_SAMPLE));
}

static bool wants_bursts(const struct tf_thread_state *state, unsigned detail)
{
    if (state->stored.kind != TF_THREAD_PROGRAM || state->saw_full || state->retired ||
        (state->is_worker && !state->adopted))
        return false;
    return detail == TF_DETAIL_BURST ||
           (detail == TF_DETAIL_FULL && (tf_detail_caps[TF_CLASS_MPI_P2P] == TF_DETAIL_BURST ||
                                         tf_detail_caps[TF_CLASS_OPENMP] == TF_DETAIL_BURST));
}

/* With no room left, the trace shows the highest level that the thread goes on to have, so that no
 * event lies in a stretch that claims to have none. */
static void show_level(struct tf_thread_state *state, unsigned detail)
{
    if (detail == TF_DETAIL_FORCEOFF)
        detail = TF_DETAIL_OFF;
    if (detail == state->shown_detail || state->stored.kind != TF_THREAD_PROGRAM)
        return;
    if (TF_LOAD(changes_left) > 0) {
        TF_FETCH_ADD(changes_left, -1);
    } else if (detail < state->shown_detail) {
        tf_count_limit(TF_LIMIT_LEVELS, 1);
        return;
    }
    state->shown_detail = (uint8_t)detail;
    state->stored.changed_level = true;
    struct tf_record record;
    record.end = state->stored.now;
    record.span = 0;
    record.kind = TF_KIND_DETAIL;
    record.count = 1;
    record.fields[0] = detail;
    tf_write_pinned(state, &record);
}

/* The change happens at `time`, or right after the thread's last event if that is later. */
static void apply(struct tf_thread_state *state, uint64_t time)
{
    unsigned detail = tf_detail_of(state);
    bool bursts = wants_bursts(state, detail);
    bool selective = detail != TF_DETAIL_FULL || state->saw_full;
    bool changes = detail != state->detail;
    tf_polls_write(state);
    if ((changes || bursts != tf_records_bursts(state)) && state->stored.kind != TF_THREAD_DEVICE)
        tf_advance_to(state, time);
    if (tf_records_bursts(state) && (changes || !bursts))
        tf_burst_end(state);
    show_level(state, detail);

    /* Calls that are open have children in the trace. */
    if (selective && !state->stored.selective)
        for (struct tf_frame *frame = state->stored.top; frame->parent; frame = frame->parent)
            tf_frame_add_exit_flag(frame, TF_EXIT_SHOWN);
    state->stored.selective = selective;
    state->detail = (uint8_t)detail;
    state->was_off |= tf_detail_is_off(detail);
    state->end_thresholds = tf_buffer.thresholds;
    state->thresholds = selective ? keep_nothing : tf_buffer.thresholds;
    state->streams = state->saw_full ? 0 : streams_of(detail);
    state->pinning = TF_LOAD(tf_process.pinning);
    state->floor = !selective && state->pinning && (tf_thread_request(state) & TF_REQUEST_PINNED)
                       ? TF_PINNED
                       : 0;
    tf_set_own(state, TF_OWN_OFF, tf_detail_is_off(detail));
    tf_set_own(state, TF_OWN_FUNCTIONS_CUT_BURSTS,
               bursts && !selective && tf_detail_caps[TF_CLASS_FUNCTION] == TF_DETAIL_FULL);
    if (bursts && !tf_records_bursts(state))
        tf_burst_begin(state);
}

void tf_detail_refresh(struct tf_thread_state *state)
{
    if (state->retired && tf_self == state)
        state->retired = false;
    apply(state, TF_ACQUIRE(changed_at));
}

/* A hook that changes the level has read the clock for its own event, or is about to. */
static void apply_now(struct tf_thread_state *state)
{
    apply(state, tf_ticks());
}

bool tf_detail_needs_functions(void)
{
    unsigned base = __atomic_load_n(&tf_process.detail, __ATOMIC_SEQ_CST);
    if (TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION]) == TF_DETAIL_OFF || base == TF_DETAIL_FORCEOFF ||
        __atomic_load_n(&tf_process.pauses, __ATOMIC_SEQ_CST))
        return false;
    return base != TF_DETAIL_OFF || __atomic_load_n(&raised_threads, __ATOMIC_SEQ_CST);
}

bool tf_detail_is_idle(void)
{
    return tf_patch_is_off() && !TF_LOAD(raised_threads) &&
           (tf_detail_is_off(TF_LOAD(tf_process.detail)) || TF_LOAD(tf_process.pauses));
}

/* The need comes first and then tf_patch_is_off: see tf_patch_switch_off. */
static void patch_if_needed(void)
{
    if (!tf_detail_needs_functions())
        return;
    if (!TF_LOAD(tf_process.needed))
        TF_STORE(tf_process.needed, true);
    if (tf_patch_is_off())
        tf_call_preserving(tf_patch_switch_on, NULL);
}

static void announce(void)
{
    TF_RELEASE(changed_at, tf_ticks());
    tf_threads_notify();
    patch_if_needed();
}

void tf_detail_set_base(enum tf_detail base)
{
    unsigned before = __atomic_exchange_n(&tf_process.detail, (uint8_t)base, __ATOMIC_SEQ_CST);
    TF_FETCH_ADD(off_switches, tf_detail_is_off(before) != tf_detail_is_off(base));
    announce();
}

void tf_detail_pause(bool paused)
{
    if (!tf_image())
        return;
    uint32_t before = __atomic_exchange_n(&tf_process.pauses, paused, __ATOMIC_SEQ_CST);
    TF_FETCH_ADD(off_switches, before != paused);
    announce();
}

uint32_t tf_detail_off_switches(void)
{
    return TF_LOAD(off_switches);
}

static void change_request(struct tf_thread_state *state, unsigned request)
{
    unsigned before = state->requested;
    if (request == before)
        return;
    state->requested = (uint8_t)request;
    bool was_raised = !tf_detail_is_off(before & TF_REQUEST_LEVEL);
    if (was_raised == tf_detail_is_off(request & TF_REQUEST_LEVEL)) {
        __atomic_fetch_add(&raised_threads, was_raised ? UINT32_MAX : 1, __ATOMIC_SEQ_CST);
        patch_if_needed();
    }
    if ((request ^ before) & TF_REQUEST_PINNED)
        tf_call_preserving(request & TF_REQUEST_PINNED ? tf_patch_suspend_throttling
                                                       : tf_patch_resume_throttling,
                           NULL);
    apply_now(state);
}

uint8_t tf_detail_raise(struct tf_thread_state *state, enum tf_detail level)
{
    uint8_t before = state->requested;
    change_request(state, higher(before & TF_REQUEST_LEVEL, level) | (before & TF_REQUEST_PINNED) |
                              (level == TF_DETAIL_FULL ? TF_REQUEST_PINNED : 0));
    return before;
}

void tf_detail_restore(struct tf_thread_state *state, uint8_t request)
{
    change_request(state, request);
}

void tf_detail_adopt(struct tf_thread_state *state, uint8_t share)
{
    bool matters = ((share | state->adopted) & ~TF_REQUEST_TEAM) || tf_records_bursts(state);
    state->adopted = share;
    state->is_worker = true;
    /* A worker learns late of the end of its task, which is then its latest event. */
    if (matters || wants_bursts(state, state->detail))
        apply(state, share ? tf_ticks() : 0);
}

/* Its barrier may have ended long ago, and is then ended in the past: its time must stand still. */
static bool may_be_idle_worker(const struct tf_thread_state *state)
{
    const struct tf_region *region = tf_at(state->stored.top->path->region);
    return state->adopted && state->is_worker && region &&
           region->activity == TF_ACTIVITY_OPENMP_WAIT;
}

void tf_detail_settle(struct tf_thread_state *state)
{
    if (state->retired || may_be_idle_worker(state))
        return;
    tf_detail_refresh(state);
    if (tf_records_bursts(state)) {
        tf_tick(state);
        tf_burst_cut(state);
    }
}

void tf_detail_hold_and_settle(uint64_t timeout_ns)
{
    static struct tf_lock lock;
    bool all_held = tf_threads_hold(timeout_ns);
    if (!tf_lock(&lock, &all_held))
        return;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        struct tf_thread_state *state = tf_state_of(thread);
        if (state->thresholds && tf_thread_is_still(state, all_held))
            tf_detail_settle(state);
    }
    tf_unlock(&lock);
}

void tf_detail_catch_up(void)
{
    enum { TIMEOUT_NS = 100000000 };
    static uint64_t caught_up_to;
    uint64_t latest = TF_ACQUIRE(changed_at);
    if (__atomic_exchange_n(&caught_up_to, latest, __ATOMIC_RELAXED) != latest) {
        tf_detail_hold_and_settle(TIMEOUT_NS);
        tf_threads_release();
    }
}

void tf_detail_retire(struct tf_thread_state *state)
{
    state->retired = true;
    state->is_worker = false;
    state->adopted = 0;
    state->scope = 0;
    apply_now(state);
    __atomic_fetch_or(&state->flags.remote, TF_REMOTE_CONFIG_CHANGED, __ATOMIC_SEQ_CST);
}
