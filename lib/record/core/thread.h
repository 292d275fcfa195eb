/* A thread's recording state, and how hooks and other threads take turns with it.
 *
 * A hook brackets its work with tf_hook_begin and tf_hook_end. While a thread's state is open, it
 * is `busy`: a signal handler's hooks then stay out, and other threads leave it alone. Another
 * thread that wants something sets a bit in `flags`, fences all threads and then looks at `busy`.
 * The owner sets `busy` and then looks at `flags`. One of the two sees the other, and the owner
 * needs no barrier of its own. */
#ifndef TF_RECORD_CORE_THREAD_H
#define TF_RECORD_CORE_THREAD_H

#include "base/clock.h"
#include "buffer/writer.h"

/* Set by other threads, atomically. */
enum {
    TF_REMOTE_CONFIG_CHANGED = 1, /* tf_process has changed, or the buffer is full */
    TF_REMOTE_SWEEP = 2,          /* another thread is taking back its dead bins */
    TF_REMOTE_LOST = 4,           /* see tf_thread_lose_track */
};

/* Set by the owner. Any but the first keeps hooks off the fast path. */
enum {
    TF_OWN_ALIVE = 1, /* never clear, except in a child of fork, which finds zeros */
    TF_OWN_SLOW_CLOCK = 2,
    TF_OWN_OFF = 4,
    TF_OWN_TAIL = 8,      /* the top call has made a tail call */
    TF_OWN_POLLS = 16,    /* a run of polls is yet to be written */
    TF_OWN_OVERFLOW = 32, /* it is inside calls that got no frame */
    TF_OWN_CUTS = 0x4000, /* every function's call cuts the phases of `burst` */
    TF_OWN_DUE = 0x8000,  /* a rule's actions are yet to be taken */
};

#define TF_FAST_PATH_ALLOWED ((uint32_t)TF_OWN_ALIVE << 16)
#define TF_MAX_CARRIED 8
#define TF_MAX_DUE 3

enum {
    TF_BURST_MPI_CALLS,
    TF_BURST_MPI_TIME,
    TF_BURST_OPENMP_CALLS,
    TF_BURST_OPENMP_TIME,
    TF_BURST_SUM_N
};

/* See burst.h. */
struct tf_burst {
    bool on;
    uint8_t activity;
    uint64_t began;
    uint64_t changed; /* when the activity did */
    uint64_t since;   /* the first tick that no phase has */
    uint64_t sums[TF_BURST_SUM_N];
};

/* A rule that has reached its limit. */
struct tf_due {
    const struct tf_rule *rule;
    bool is_last;
};

struct tf_thread_state {
    /* All that the fast path reads is in this cache line, up to stored.now. */
    uintptr_t busy; /* the stack pointer of the hook that is at work, or 0 */
    union {
        uint32_t all;
        struct {
            uint16_t remote, own;
        };
    } flags;
    uint32_t owned;
    const uint64_t *thresholds; /* by row: the least weight that it records */
    uint64_t floor;             /* the weight that its calls start with: 0 or TF_PINNED */
    uint8_t *slot_of;           /* writer.slot_of */
    struct tf_slot *slots;      /* writer.slots */
    struct tf_thread stored;

    struct tf_frame root;
    const uint64_t *end_thresholds; /* for calls that were open when the buffer filled */
    uint8_t detail;                 /* enum tf_detail */
    uint8_t shown_detail;           /* the latest that the trace has a record of */
    uint8_t streams;                /* one bit for each stream that it records */
    uint8_t wish, adopted;          /* see detail.h */
    bool is_worker, retired, was_off, pinning;
    uint8_t due_count;
    bool saw_full;
    uint8_t carried_count;
    uint32_t spare_count; /* entries left in the bin that it last took for tables */
    char *spare;
    struct {
        char *start;
        uint32_t left, size; /* in entries */
    } run;                   /* of the tables, set aside for it */
    struct {
        uintptr_t return_address, target;
        uint32_t unloads; /* as of then */
    } tail;
    struct {
        struct tf_frame *parent;
        struct tf_path *path;
        uint64_t start, end, time, count;
        uint16_t row;
    } polls;
    struct {
        uint64_t depth, match;
        uintptr_t sp;
    } overflow;
    tf_ref carried[TF_MAX_CARRIED];
    struct tf_team_slot *team_slot; /* in OpenMP teams, or null */
    struct tf_burst burst;
    struct tf_due due[TF_MAX_DUE];

    struct tf_writer writer;
};

/* Never null: a thread that does not record has a stand-in that is always busy. */
extern TF_EXPORT _Thread_local struct tf_thread_state *tf_self
    __attribute__((tls_model("initial-exec")));

/* What all threads follow. Whoever changes it calls tf_threads_notify. */
struct tf_process {
    bool recording;
    uint8_t held;   /* by so many */
    uint8_t detail; /* the base level */
    bool needed;    /* functions were needed since the monitor thread last looked */
    uint32_t pauses;
};

extern TF_HIDDEN struct tf_process tf_process;

/* The slow half of tf_hook_begin. It lets a run of polls go on if `polling`. */
TF_EXPORT struct tf_thread_state *tf_hook_begin_slowly(uintptr_t sp, bool polling);

TF_INLINE void tf_hook_end(struct tf_thread_state *state)
{
    /* Pairs with the TF_ACQUIRE of a thread that holds this one. */
    TF_RELEASE(state->busy, (uintptr_t)0);
}

/* Claims `state` if nothing out of the ordinary, but for the own flags `allowed`, is going on. */
TF_INLINE bool tf_try_claim(struct tf_thread_state *state, uintptr_t sp, uint32_t allowed)
{
    if (TF_UNLIKELY(TF_LOAD(state->busy)))
        return false;
    TF_STORE(state->busy, sp);
    TF_IN_ORDER();
    if (TF_LIKELY((TF_ACQUIRE(state->flags.all) & ~(allowed << 16)) == TF_FAST_PATH_ALLOWED))
        return true;
    tf_hook_end(state);
    return false;
}

/* The calling thread's state, or null if this event cannot be recorded: recording has not begun or
 * is over, or a hook of this thread is at work. `sp` is the hook's TF_FRAME_ADDRESS(). Nothing that
 * can block, and none of the program's code, may run before the tf_hook_end. */
TF_INLINE struct tf_thread_state *tf_hook_begin(uintptr_t sp)
{
    struct tf_thread_state *state = tf_self;
    return tf_try_claim(state, sp, TF_OWN_OFF) ? state : tf_hook_begin_slowly(sp, false);
}

/* For both ends of a call that may end in tf_leave_poll. */
TF_INLINE struct tf_thread_state *tf_hook_begin_poll(uintptr_t sp)
{
    struct tf_thread_state *state = tf_self;
    return tf_try_claim(state, sp, TF_OWN_OFF | TF_OWN_POLLS) ? state
                                                              : tf_hook_begin_slowly(sp, true);
}

/* Whether the last tf_hook_begin failed because a hook of this thread was at work. */
bool tf_thread_is_nested(void);

/* The calling thread will never return to a hook that its signal handler has interrupted. */
void tf_thread_abandon_hook(void);

/* A signal handler that has interrupted a hook switches to another fiber. That hook goes on at any
 * time, as may one that was about to open, so from now on this thread's calls are only counted. */
void tf_thread_lose_track(void);

/* A location that no thread of the program owns, or null if there is no room. Its one user at a
 * time brackets its work with tf_hook_begin_on and tf_hook_end. */
struct tf_thread_state *tf_location_new(enum tf_thread_kind kind);

/* Like tf_hook_begin, but it never waits: it fails while all threads are held. */
bool tf_hook_begin_on(struct tf_thread_state *state);

/* Makes every later hook of the calling thread do nothing, or lets it record again. */
void tf_thread_disable(void);
void tf_thread_reset(void);

/* Whether the calling thread has no location yet, and may get one. */
bool tf_thread_is_unborn(void);

static inline struct tf_thread_state *tf_state_of(struct tf_thread *thread)
{
    return (struct tf_thread_state *)((char *)thread - offsetof(struct tf_thread_state, stored));
}

static inline void tf_set_own(struct tf_thread_state *state, unsigned flag, bool on)
{
    unsigned own = state->flags.own;
    TF_STORE(state->flags.own, (uint16_t)(on ? own | flag : own & ~flag));
}

#endif
