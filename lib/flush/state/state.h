/* What one rank knows during a flush, and the services that all its steps and flush parts share.
 *
 * No step returns an error. It calls tf_flush_fail and goes on as far as it safely can, through all
 * its collective operations; the flush stops on all ranks at the next tf_agree. */
#ifndef TF_FLUSH_STATE_STATE_H
#define TF_FLUSH_STATE_STATE_H

#include <otf2/otf2.h>
#include <sys/param.h>

#include "flush/collective/tree.h"
#include "flush/state/request.h"
#include "flush/state/selection.h"

#define TF_OUTPUT_FORMAT 1U

/* The length of a tick is a fixed-point number with this many bits after the point. */
#define TF_TICK_SHIFT 40

/* Turns one process's ticks into the CLOCK_MONOTONIC of its host. job/clock.h sets it up. */
struct tf_timebase {
    uint64_t start, end; /* of this process, in ticks */
    struct tf_clock_point origin;
    int64_t tick_length;               /* in nanoseconds << TF_TICK_SHIFT */
    struct tf_clock_offset offsets[2]; /* at rising times */
    uint64_t error_ns;
    int64_t realtime_offset; /* the time since 1970 minus CLOCK_MONOTONIC */
};

/* The timestamp of an event. `ticks` is from `start` to `end`. */
static inline uint64_t tf_timestamp(const struct tf_timebase *time, uint64_t ticks)
{
    __int128 distance = (int64_t)(ticks - time->origin.ticks);
    return time->origin.monotonic_ns + (uint64_t)(distance * time->tick_length >> TF_TICK_SHIFT);
}

static inline uint64_t tf_duration_ns(const struct tf_timebase *time, uint64_t ticks)
{
    unsigned __int128 ns = (unsigned __int128)ticks * (uint64_t)time->tick_length >> TF_TICK_SHIFT;
    return (uint64_t)MIN(ns, INT64_MAX);
}

static inline uint64_t tf_clamp_ticks(const struct tf_timebase *time, uint64_t ticks)
{
    return ticks < time->start ? time->start : MIN(ticks, time->end);
}

/* The bins of one thread, linked through tf_bin.next. */
struct tf_bin_list {
    uint32_t first;
    uint32_t count;
};

/* Names a record that is no call, so that a flush part can know it again: see scan.h. */
struct tf_record_place {
    uint32_t bin;
    uint32_t nth; /* among the bin's records that are no calls, from 0 */
};

/* A thread of the image. Every rank has one with index 0, and they are sorted by number. */
struct tf_location {
    const struct tf_thread *thread;
    OTF2_LocationRef id;
    uint32_t index;                       /* what the image knows it by */
    uint32_t number;                      /* and the outputs: see job/numbering.h */
    const struct tf_team_slot *team_slot; /* or null */
    enum tf_thread_kind kind;
    uint32_t name;       /* in tf_flush.strings */
    uint64_t start, end; /* in ticks */
    struct tf_bin_list bins;
    uint64_t events;
    /* Its exclusive time: in no region, and in those of each activity but MPI's start and end. */
    uint64_t outside_ns;
    uint64_t activity_ns[TF_ACTIVITY_N];
    bool uses_openmp;
    bool has_callers; /* see job/paths.h */
};

/* The process's metrics are written on its first thread: Scalasca refuses any other location. */
static inline bool tf_is_in_archive(const struct tf_location *location)
{
    return location->kind != TF_THREAD_METRICS || location->index == 0;
}

/* What all ranks know of the whole job. */
struct tf_flush_job {
    uint64_t id;
    uint64_t start_ns, end_ns; /* on rank 0's clock */
    uint64_t clock_error_ns;
    uint64_t resolution_ns;
    uint64_t budget;
    uint64_t locations;        /* how many */
    uint32_t present, missing; /* ranks */
    uint32_t state;            /* the worst enum tf_image_state */
    uint32_t signal;
    uint32_t hooks; /* one bit for each enum tf_hook that was active on any rank */
    bool damaged;   /* any image is; known once the outcome is gathered */
    bool uses_mpi;
};

/* How the archive is made to fit its size: see job/fit.h. All ranks have the same but for `steps`.
 */
struct tf_fit {
    uint32_t attempt;   /* from 0 */
    uint64_t allowance; /* of the records' estimated bytes, from the second attempt on */
    uint64_t size;      /* as in struct tf_policy */
    uint64_t expected;  /* the estimate for what is written */
    bool lost_windows;
    bool retries;          /* the flush has to start over, with this `allowance` */
    struct tf_bytes steps; /* of struct tf_reduction_step, whose `bins` are of TF_FIT_STEP_UNIT */
};

#define TF_FIT_STEP_UNIT 256U

/* The calls of this rank's timeline with one depth, class and log2 of their nanoseconds. */
struct tf_kept {
    uint64_t calls;
    uint8_t depth, class_, band;
};

/* The kinds of OTF2 definitions whose ids several flush parts draw on. */
enum tf_id_kind {
    TF_ID_GROUP,
    TF_ID_COMMUNICATOR,
    TF_ID_METRIC_MEMBER,
    TF_ID_METRIC,
    TF_ID_PARAMETER,
    TF_ID_ATTRIBUTE,
    TF_ID_KIND_N
};

struct tf_flush {
    const struct tf_flush_request *request;
    struct tf_table *modules; /* null unless the image is mapped from a file */
    struct tf_tree tree;
    struct tf_image image;
    bool missing; /* this rank has no image; `image` is an empty one */
    struct tf_flush_job job;
    struct tf_timebase time;
    struct tf_selection selection;
    struct tf_fit fit;
    struct tf_bytes windows; /* see job/windows.h */

    struct tf_location *locations;
    struct tf_location **by_index;
    uint32_t location_count;
    struct tf_forest *forest; /* see tree/forest.h */

    struct tf_table strings;
    struct tf_table nodes;   /* of the system tree */
    uint32_t node;           /* this process's */
    struct tf_table regions; /* see job/regions.h */
    struct tf_region_use *region_uses;
    uint32_t region_use_count;
    struct tf_bytes kept;     /* of struct tf_kept */
    struct tf_table warnings; /* a value is a bool: it has been printed */
    struct tf_table reductions;
    struct tf_outcome *outcome; /* see job/outcome.h */

    struct tf_part_instance *parts; /* see part.h; the driver fills it in */
    unsigned part_count;
    uint32_t id_counts[TF_ID_KIND_N];
    OTF2_Archive *archive;
    bool connected;                    /* the archive has its collective operations */
    OTF2_GlobalDefWriter *definitions; /* see TF_DEFINE */

    struct tf_bytes scratch; /* for one text at a time: tf_string overwrites it */
    char *demangled;         /* see tf_region_name */
    char error[160];         /* the first, or empty */
};

__attribute__((format(printf, 2, 3))) void tf_flush_fail(struct tf_flush *flush, const char *format,
                                                         ...);

/* Collective. True if no rank has failed. Else the lowest that has prints why. */
bool tf_agree(struct tf_flush *flush);

/* Zeroed memory. If it returns null, the flush has failed. */
void *tf_flush_alloc(struct tf_flush *flush, size_t count, size_t size);

/* The entries of one of the image's lists. If memory runs out it is empty, and the flush fails. */
struct tf_list tf_flush_list(struct tf_flush *flush, struct tf_list list);
#define TF_LIST(flush, head, type) tf_flush_list(flush, TF_IMAGE_LIST(&(flush)->image, head, type))

/* A line for the summary and standard error. The same text from many ranks appears once. */
__attribute__((format(printf, 2, 3))) void tf_flush_warn(struct tf_flush *flush, const char *format,
                                                         ...);

/* Prints one line to standard error, unless tf_flush_is_mute. */
extern bool tf_flush_is_mute;
__attribute__((format(printf, 1, 2))) void tf_flush_say(const char *format, ...);

/* A text has to fit in one chunk of OTF2's definitions. */
#define TF_MAX_TEXT 200000U

/* The program's names are any bytes. This replaces the contents of `clean` by `text` in valid
 * UTF-8, with other bytes as \xNN, cut off at TF_MAX_TEXT. With `one_line`, control characters are
 * escaped too. Returns it, or "" if memory ran out. */
const char *tf_clean_text(struct tf_bytes *clean, const char *text, bool one_line);

/* Adds a string of the archive and returns its index in this rank's table. Any rank may add strings
 * until the names are unified, and tf_string_id gives their ids in the archive afterwards. On rank
 * 0 an index is the id, and it may go on adding strings until the definitions are written. */
uint32_t tf_string(struct tf_flush *flush, const char *text);
OTF2_StringRef tf_string_id(const struct tf_flush *flush, uint32_t index);

/* The first of `count` new ids. All ranks ask for the same ones in the same order. */
uint32_t tf_reserve_ids(struct tf_flush *flush, enum tf_id_kind kind, uint32_t count);

/* The location of the thread with this index, or null. */
struct tf_location *tf_location_of(const struct tf_flush *flush, uint32_t index);

/* Whether a record with this start and end belongs to the run. */
static inline bool tf_record_counts(const struct tf_flush *flush, uint64_t start, uint64_t end)
{
    return start <= end && end <= flush->time.end;
}

/* Gives back the pages of an image that is mapped from a file, so that of many ranks in one process
 * only one at a time takes up memory. Pointers into it stay valid, but tf_bin.next is reset. */
void tf_release_image(struct tf_flush *flush);

static inline bool tf_job_is_complete(const struct tf_flush_job *job)
{
    return job->state == TF_IMAGE_FINISHED && !job->missing && !job->damaged;
}

#endif
