/* How a hook or feature gets its tables and records into the output.
 *
 * A part is one `const struct tf_part` in a file of its own, and one line in TF_PARTS. Every
 * callback is optional. They are called in the order in which they are listed here, and each for
 * all parts in the order of TF_PARTS. `state` is `state_size` zeroed bytes for each rank; a part
 * has no global variables, since recovery runs all ranks in one process.
 *
 * A callback that is collective runs on all ranks, whatever their image holds: a missing rank has
 * an empty one. Read the image through image/reader.h only. marks.c is a small example. */
#ifndef TF_FLUSH_PARTS_H
#define TF_FLUSH_PARTS_H

#include "flush/state/state.h"

#define TF_PARTS(X)                                                                                \
    X(throttle)                                                                                    \
    X(levels)                                                                                      \
    X(teams)                                                                                       \
    X(samples)                                                                                     \
    X(metrics)                                                                                     \
    X(mpi)                                                                                         \
    X(marks)                                                                                       \
    X(series)                                                                                      \
    X(efficiency)

struct tf_json;
struct tf_writer;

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

/* The objects of the summary and the profile that a part can add fields to. */
enum tf_json_place {
    TF_IN_SUMMARY,          /* on rank 0 */
    TF_IN_SUMMARY_FUNCTION, /* on rank 0; `index` is the region's */
    TF_IN_SUMMARY_RANK,     /* on each rank */
    TF_IN_PROFILE_HEADER,   /* on rank 0 */
    TF_IN_PROFILE_REGION,   /* on rank 0; `index` is the region's */
    TF_IN_PROFILE_RANK,     /* on each rank */
    TF_IN_PROFILE_THREAD,   /* on each rank; `index` is into tf_flush.locations */
};

struct tf_part {
    size_t state_size;
    uint32_t kinds;       /* one bit for each enum tf_kind that `write` takes */
    uint32_t outer_kinds; /* those that enclose a call with the same start and end: see `write` */

    /* Collective. Adds with tf_string what events and unified tables will refer to. */
    void (*add_names)(struct tf_flush *flush, void *state);

    /* Collective. Regions have ids and totals, and no event is written yet. The place to look at
     * records (tf_each_record), talk to other ranks (tree.h) and call tf_reserve_ids. */
    void (*prepare)(struct tf_flush *flush, void *state);

    /* For each location in turn; none of the four may communicate. See events.h.
     *
     * `write` gets each record at its start, with `step` 0, and at whichever later times it or
     * `begin_location` asks for with tf_write_later. At one tick, it comes after an Enter and
     * before a Leave; for `outer_kinds` it is the other way round. Among themselves, the records of
     * one tick go by rising `order`, which is 0 without that callback, and then as they were
     * written. */
    void (*begin_location)(struct tf_writer *writer, void *state);
    uint64_t (*order)(const struct tf_record *record, unsigned step);
    void (*write)(struct tf_writer *writer, void *state, const struct tf_record *record,
                  unsigned step);
    void (*end_location)(struct tf_writer *writer, void *state);

    /* Collective, after the events. Brings to rank 0 what it needs. Warnings and totals may still
     * be added to, and rank 0 may set properties (archive.h). */
    void (*gather)(struct tf_flush *flush, void *state);

    /* On rank 0, with TF_DEFINE (definitions.h) and by rising id. It is called twice for each
     * `which`, and has to do the same both times. */
    void (*define)(struct tf_flush *flush, void *state, enum tf_definitions which);

    /* On rank 0. `*next` is the first id of a kind of marker that is free. */
    void (*write_markers)(struct tf_flush *flush, void *state, OTF2_MarkerWriter *writer,
                          OTF2_MarkerRef *next);

    /* Adds fields to an open object (json.h). It may not communicate. */
    void (*add_json)(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index);

    /* On rank 0: adds to the closing lines. */
    void (*say)(const struct tf_flush *flush, void *state);

    /* Also after a failure, and then maybe without any callback before it. */
    void (*release)(void *state);
};

#define TF_DECLARE_PART(name) extern const struct tf_part tf_##name##_part;
TF_PARTS(TF_DECLARE_PART)
#undef TF_DECLARE_PART

#define TF_ENUMERATOR(name) TF_PART_##name,
enum { TF_PARTS(TF_ENUMERATOR) TF_PART_N };
#undef TF_ENUMERATOR

extern const struct tf_part *const tf_parts[TF_PART_N];

/* Calls `callback(first, state, ...)` of each part that has it. */
#define TF_CALL_PARTS(flush, callback, first, ...)                                                 \
    do {                                                                                           \
        for (unsigned part_ = 0; part_ < TF_PART_N; part_++)                                       \
            if (tf_parts[part_]->callback)                                                         \
                tf_parts[part_]->callback(first, (flush)->parts[part_], ##__VA_ARGS__);            \
    } while (0)

void tf_parts_create(struct tf_flush *flush);
void tf_parts_release(struct tf_flush *flush);

#endif
