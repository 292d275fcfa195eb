/* The plug-in interface of the flush: how a hook or a feature gets tables and records of its own
 * into the output. Regions and calls of any class need none of this.
 *
 * A flush part is one `const struct tf_flush_part`, and a TF_FLUSH_PART in its hook.def. It uses
 * the writers, and they call it back. They know it only as an entry of tf_flush.parts, which the
 * driver fills in; no flush part knows another. hooks/metric/flush.c is a small example.
 *
 * A flush part runs for every trace: tf_flush.job.hooks says whether its hook was active.
 * Every callback is optional. They are called in the order in which they are declared here, and
 * each for all flush parts before the next: a flush part may rely on that, but not on its place in
 * the list. That place is the same for every callback and on every rank, so collective operations
 * match, and ids are defined in the order in which they were reserved. Beyond that it only decides
 * which ids a flush part gets, and where its JSON fields, warnings and closing lines stand.
 *
 * `state` is `state_size` zeroed bytes for each rank. A flush part has no global variables, since
 * recovery runs all ranks in one process. A collective callback runs on all ranks, whatever their
 * image holds: a missing rank has an empty one. Read the image through image/reader.h only. */
#ifndef TF_FLUSH_STATE_PART_H
#define TF_FLUSH_STATE_PART_H

#include "flush/state/state.h"

struct tf_json;
struct tf_event_writer;

/* Definitions follow those of the regions in this order. */
enum tf_definitions {
    TF_DEFINE_GROUPS,
    TF_DEFINE_COMMUNICATORS,
    TF_DEFINE_METRIC_MEMBERS,
    TF_DEFINE_METRICS,
    TF_DEFINE_PARAMETERS,
    TF_DEFINE_ATTRIBUTES,
    TF_DEFINE_OTHERS,
    TF_DEFINITIONS_N
};

/* The objects of the summary and the profile that a flush part can add fields to. */
enum tf_json_place {
    TF_IN_SUMMARY,          /* on rank 0 */
    TF_IN_SUMMARY_FUNCTION, /* on rank 0; `index` is the region's */
    TF_IN_SUMMARY_RANK,     /* on each rank */
    TF_IN_PROFILE_HEADER,   /* on rank 0 */
    TF_IN_PROFILE_REGION,   /* on rank 0; `index` is the region's */
    TF_IN_PROFILE_RANK,     /* on each rank */
    TF_IN_PROFILE_THREAD,   /* on each rank; `index` is into tf_flush.locations */
};

struct tf_flush_part {
    size_t state_size;
    uint32_t kinds; /* one bit for each enum tf_kind that `write` takes; no two parts share one */
    uint32_t outer_kinds; /* those that enclose a call with the same start and end: see `write` */
    uint32_t fused_kinds; /* those that stand for a call and records in it: see `unfuse` */

    /* Collective. Adds with tf_string what events and unified tables will refer to. Nothing
     * is summed up yet, so it may also correct the start and end of a location. */
    void (*add_names)(struct tf_flush *flush, void *state);

    /* Only on a rank with call trees (tree/forest.h), so none may communicate. They move time
     * in the trees, whose inclusive times are settled before each. The regions' totals are still
     * the measured ones. Up to `regroup`, a measured call stays on the node of its path. */
    void (*add_estimates)(struct tf_flush *flush, void *state);
    void (*add_samples)(struct tf_flush *flush, void *state);
    void (*regroup)(struct tf_flush *flush, void *state);

    /* Collective. Regions have ids and totals, and no event is written yet. The place to look at
     * records (scan.h), talk to other ranks (collective/tree.h) and call tf_reserve_ids. */
    void (*prepare)(struct tf_flush *flush, void *state);

    /* For each location in turn; none of the six may communicate. See otf2/events.h.
     *
     * `accepts` may keep a record of the image from `write`, by what `prepare` found at its place.
     * `write` gets each other one at its start, with `step` 0, and at whichever later times it or
     * `begin_location` asks for with tf_write_later. At one tick, it comes after an Enter and
     * before a Leave; for `outer_kinds` it is the other way round. Among themselves, the records of
     * one tick go by rising `order`, which is 0 without that callback, and then as they were
     * written.
     *
     * A record of `fused_kinds` goes to `unfuse` instead. That turns it into a TF_KIND_CALL with
     * the same times, and passes what else it stands for to tf_write_later. */
    void (*begin_location)(struct tf_event_writer *writer, void *state);
    bool (*accepts)(void *state, struct tf_record_place place);
    void (*unfuse)(struct tf_event_writer *writer, void *state, struct tf_record *record,
                   struct tf_record_place place);
    uint64_t (*order)(const struct tf_record *record, unsigned step);
    void (*write)(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                  unsigned step);
    void (*end_location)(struct tf_event_writer *writer, void *state);

    /* Collective, after the events. Brings to rank 0 what it needs. Warnings and totals may still
     * be added to, and rank 0 may set properties (otf2/archive.h). */
    void (*gather)(struct tf_flush *flush, void *state);

    /* On rank 0, with TF_DEFINE (otf2/definitions.h) and by rising id. It is called twice for each
     * `which`, and has to do the same both times. */
    void (*define)(struct tf_flush *flush, void *state, enum tf_definitions which);

    /* On rank 0. `*next` is the first id of a kind of marker that is free. */
    void (*write_markers)(struct tf_flush *flush, void *state, OTF2_MarkerWriter *writer,
                          OTF2_MarkerRef *next);

    /* Adds fields to an open object (json/json.h). It may not communicate. */
    void (*add_json)(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index);

    /* On rank 0: adds to the closing lines. */
    void (*say)(const struct tf_flush *flush, void *state);

    /* Also after a failure, and then maybe without any callback before it. */
    void (*release)(void *state);
};

struct tf_part_instance {
    const struct tf_flush_part *part;
    void *state;
};

/* Calls `callback(first, state, ...)` of each flush part that has it. */
#define TF_CALL_PARTS(flush, callback, first, ...)                                                 \
    do {                                                                                           \
        for (unsigned i_ = 0; i_ < (flush)->part_count; i_++)                                      \
            if ((flush)->parts[i_].part->callback)                                                 \
                (flush)->parts[i_].part->callback(first, (flush)->parts[i_].state, ##__VA_ARGS__); \
    } while (0)

#endif
