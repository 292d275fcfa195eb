/* Finds the long calls of throttled functions on one thread, and writes them into the image.
 *
 * That a thread is always found in a function says nothing: it may make a million calls. It is one
 * call only while the thread does not run, or its counter for the function stands still. So a stall
 * on the CPU is noticed in a window, and counting then stays on until it ends. */
#ifndef TF_MONITOR_ESTIMATES_STALLS_H
#define TF_MONITOR_ESTIMATES_STALLS_H

#include "monitor/estimates/sighting.h"

#define TF_HISTORY 48U
#define TF_HISTORY_DEPTH 3U

/* What became of a thread between two looks at it. Times are ticks. tf_tracked.moved is current. */
struct tf_look {
    uint64_t from, to;
    uint64_t read_at; /* the last look had read the counters by then: a little after `from` */
    const struct tf_sighting *sightings; /* by time */
    unsigned count;
    uint64_t half_period; /* of the samples */
    bool ran;
    bool counted;                 /* all the time */
    bool has_called;              /* any counted function */
    bool blocked;                 /* now, as the last sighting says */
    uint64_t blocked_at, woke_at; /* estimates: if it is blocked, and if it was at the last look */
    struct tf_shadow shadow;
};

/* Start with zeros and `thread`. */
struct tf_stall_finder {
    uint16_t thread;
    struct tf_sighting latest;
    bool was_blocked;
    uint64_t counted_from; /* the start of the latest interval that was counted */
    uint64_t last_end;     /* of the stall before */
    struct {
        uint64_t time;
        const struct tf_tracked *functions[TF_HISTORY_DEPTH];
        uintptr_t pcs[TF_HISTORY_DEPTH];
    } history[TF_HISTORY];
    unsigned history_count;

    struct tf_suspect {
        struct tf_tracked *function; /* null if there is none */
        uintptr_t cfa;
        uint64_t earliest, start, end; /* `end` is `start` until a sighting confirms it */
        uint64_t reported_ns;
        /* It is drawn from within the first to within the last of the stretches without events in
         * which the thread was directly in the same recorded call. */
        struct tf_shadow first, last;
        uint64_t drawn_end;
        struct tf_stall *stored;
        uint64_t stored_start;
    } suspect;
};

/* True if counting should go on, to see how long a call lasts. */
bool tf_stalls_follow(struct tf_stall_finder *finder, const struct tf_look *look);

/* Whether a sample at `pc` is a sign of a stall. */
bool tf_is_slow_code(const struct tf_slow_code *code, uintptr_t pc);

#endif
