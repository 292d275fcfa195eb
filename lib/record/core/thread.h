/* A thread's recording state, and how its hooks and other threads take turns with it.
 *
 * A hook claims the state for as long as it works on it. Meanwhile the state is `busy`: the hooks
 * of a signal handler stay out, and other threads leave it alone. Another thread that wants
 * something sets a bit in `flags`, fences all threads (membarrier) and then reads `busy`. The owner
 * sets `busy` and then reads `flags`. One of the two sees the other, as in Dekker's algorithm, and
 * the owner needs no barrier of its own.
 *
 * `flags` is also all that the fast path asks about selective tracing, polls and tail calls: while
 * it has any other value than TF_FAST_PATH_ALLOWED, events take the general path. */
#ifndef TF_RECORD_CORE_THREAD_H
#define TF_RECORD_CORE_THREAD_H

#include "base/clock.h"
#include "buffer/writer.h"
#include "record/core/locks.h"

/* Set by other threads, atomically. */
enum {
    TF_REMOTE_CONFIG_CHANGED = 1, /* tf_process has changed, or the buffer is full */
    TF_REMOTE_SWEEP = 2,          /* another thread is taking back its dead bins */
    TF_REMOTE_LOST = 4,           /* see tf_thread_lose_track */
};

/* Set by the owner. */
enum {
    TF_OWN_ALIVE = 1, /* never clear, except in a child of fork, which finds zeros */
    TF_OWN_SLOW_CLOCK = 2,
    TF_OWN_TAIL = 4,     /* the top call has made a tail call */
    TF_OWN_OVERFLOW = 8, /* it is inside calls that got no frame */

    /* The rest belong to record/selective. */
    TF_OWN_OFF = 16,   /* its detail level is off */
    TF_OWN_POLLS = 32, /* a run of polls is yet to be written */
    /* It records bursts. Calls of functions do not affect those, so the function hooks ignore this
     * flag, unless the next one says that their calls are shown and so cut the bursts. */
    TF_OWN_BURSTS = 64,
    TF_OWN_FUNCTIONS_CUT_BURSTS = 128,
    TF_OWN_ACTIONS_DUE = 256, /* a rule has reached its limit: see tf_hook_end */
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

/* See record/selective/burst.h. */
struct tf_burst {
    uint8_t activity;
    uint64_t began;
    uint64_t changed; /* when the activity did */
    uint64_t since;   /* the first tick that no phase has */
    uint64_t sums[TF_BURST_SUM_N];
};

/* A rule that has reached its limit, and whose actions are yet to be taken. */
struct tf_due {
    const struct tf_rule *rule;
    bool is_last; /* it has no further cycle */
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
    uint32_t owned;             /* 0 while the location waits for a new thread */
    const uint64_t *thresholds; /* by row: the least weight of a call that is written */
    uint64_t floor;             /* the weight that its calls start with: 0 or TF_PINNED */
    uint8_t *slot_of;           /* writer.slot_of */
    struct tf_slot *slots;      /* writer.slots */
    struct tf_thread stored;

    struct tf_frame root;
    const struct tf_cut *cut;       /* the image's */
    const uint64_t *end_thresholds; /* for calls with TF_EXIT_SHOWN, and for streams */
    uint8_t detail;                 /* enum tf_detail */
    uint8_t shown_detail;           /* the latest that the trace has a record of */
    uint8_t streams;                /* one bit for each stream that it records */
    uint8_t requested, adopted;     /* see record/selective/request.h */
    bool is_worker;                 /* of OpenMP */
    bool retired;                   /* its thread has ended */
    bool was_off;                   /* at some time, so an exit may lack its entry */
    bool pinning, saw_full;         /* its view of tf_process.pinning and tf_buffer_is_full() */
    uint8_t due_count;
    uint8_t carried_count;
    uint32_t spare_count; /* entries left in the bin that it last took for tables */
    char *spare;
    struct {
        char *start;
        uint32_t left, size; /* in entries */
    } run;                   /* table entries that are set aside for it */
    struct {
        uintptr_t return_address, target;
        uint32_t unloads; /* as of then */
    } tail;               /* while TF_OWN_TAIL */
    struct {
        struct tf_frame *parent;
        struct tf_path *path;
        uint64_t start, end, time, count;
        uint16_t row;
    } polls; /* while TF_OWN_POLLS */
    struct {
        uint64_t depth, match;
        uintptr_t sp;
    } overflow;                     /* while TF_OWN_OVERFLOW: the outermost call without a frame */
    tf_ref carried[TF_MAX_CARRIED]; /* user regions that go on in the caller of a function */
    tf_ref scope;                   /* the innermost, or 0: see record/selective/scopes.h */
    struct tf_path
        *callers; /* while a call is entered: what it is listed under, if not the top call */
    struct tf_team_slot *team_slot; /* in OpenMP teams, or null */
    struct tf_burst burst;
    struct tf_due due[TF_MAX_DUE];
    uint64_t cut_calls, idle_polls;    /* see struct tf_cost_table */
    struct tf_call_counters *counters; /* see record/counters.h; or null */
    bool lacks_counters;               /* there was no memory for them */
    uint64_t ended_cpu_ns;             /* of its owners that ended after the first throttling */
    struct tf_lock_notes locks;

    struct tf_writer writer;
};

/* Never null: a thread that does not record has a dummy that is always busy. */
extern TF_EXPORT _Thread_local struct tf_thread_state *tf_self
    __attribute__((tls_model("initial-exec")));

/* What all threads follow. Whoever changes it calls tf_threads_notify. */
struct tf_process {
    bool recording;
    bool pinning;   /* selected calls are still exempt from reduction */
    uint8_t held;   /* how many threads are in tf_threads_hold */
    uint8_t detail; /* the base detail level */
    bool needed;    /* functions were needed since the monitor thread last looked */
    uint32_t pauses;
};

extern TF_HIDDEN struct tf_process tf_process;

/* By class, the highest detail level that the settings allow it. Never `forceoff`. */
extern TF_HIDDEN uint8_t tf_detail_caps[TF_CLASS_N];

TF_INLINE void tf_release(struct tf_thread_state *state)
{
    /* Pairs with the TF_ACQUIRE of a thread that holds this one. */
    TF_RELEASE(state->busy, (uintptr_t)0);
}

/* Claims `state` if it has no flag set but the own flags in `allowed`. `sp` is the hook's
 * TF_FRAME_ADDRESS(). record/claim.h deals with all other cases. */
TF_INLINE bool tf_try_claim(struct tf_thread_state *state, uintptr_t sp, uint32_t allowed)
{
    if (TF_UNLIKELY(TF_LOAD(state->busy)))
        return false;
    TF_STORE(state->busy, sp);
    TF_IN_ORDER();
    if (TF_LIKELY((TF_ACQUIRE(state->flags.all) & ~(allowed << 16)) == TF_FAST_PATH_ALLOWED))
        return true;
    tf_release(state);
    return false;
}

/* The path under which a call from `caller` is listed. */
TF_INLINE const struct tf_path *tf_calling_path(const struct tf_thread_state *state,
                                                const struct tf_frame *caller)
{
    return state->callers ? state->callers : caller->path;
}

/* Whether the calling thread has a location, and has not been disabled. */
bool tf_thread_records(void);

/* Whether the last claim failed because a hook of this thread was at work. */
bool tf_thread_is_nested(void);

/* A signal handler that has interrupted a hook switches to another fiber. That hook goes on at any
 * time, as may one that was about to open, so from now on this thread's calls are only counted. */
void tf_thread_lose_track(void);

/* A new location, or null if there is no room. One that no thread of the program owns has one user
 * at a time, who claims it with tf_claim_location. */
struct tf_thread_state *tf_location_new(enum tf_thread_kind kind);

/* Makes every later hook of the calling thread do nothing, or lets it record again. */
void tf_thread_disable(void);
void tf_thread_reset(void);

/* Whether the calling thread has no location yet, and may get one. */
bool tf_thread_is_new(void);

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
