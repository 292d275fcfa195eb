/* The image: one process's buffer, in memory and on disk alike. Little-endian, 64-bit.
 *
 *   0                                 header.tables_size                      header.size
 *   | header | tables, growing ->     | bin 0 | bin 1 | ...                            |
 *
 * Tables are lists of entries that are never moved or freed. An entry is filled in first and then
 * published at the head of its list, so a reader finds whole entries at any instant. A tf_ref is
 * an offset from the start of the image, 0 for none. The few fields that are pointers, for the
 * fast path's sake, are addresses in the recording process: subtract header.base.
 *
 * Once the table area is full, further paths, frames and regions lie in bins.
 *
 * Times are ticks of the clock in header.clock. Changing what a stored field means, or where it
 * lies, needs a new TF_IMAGE_VERSION and a migration in the reader. */
#ifndef TF_IMAGE_FORMAT_H
#define TF_IMAGE_FORMAT_H

#include <stdint.h>

#include "image/partition.h"
#include "image/records.h"
#include "image/vocabulary.h"

#define TF_IMAGE_MAGIC "TRACEFIT"
#define TF_IMAGE_VERSION 5U /* what an earlier version lacks reads as 0 */
#define TF_IMAGE_SUFFIX ".image"
#define TF_MAX_STEPS 256U
#define TF_MAX_THREADS 65535U
/* Locations that are no threads are numbered from here, and are not in header.thread_count. */
#define TF_FIRST_OTHER_THREAD 32768U

typedef uint32_t tf_ref; /* text is a tf_ref to bytes that end in a zero */

enum tf_image_state {
    TF_IMAGE_RECORDING, /* or killed without warning: the end is the latest time in the image */
    TF_IMAGE_FINISHED,  /* the normal end */
    TF_IMAGE_DIED,      /* header.signal, or MPI_Abort or an exit without MPI_Finalize if 0 */
    TF_IMAGE_SNAPSHOT,
};

enum tf_clock_source { TF_CLOCK_MONOTONIC, TF_CLOCK_TSC };

struct tf_clock_point {
    uint64_t ticks;
    uint64_t monotonic_ns;
};

/* What to add to this host's CLOCK_MONOTONIC to get rank 0's, as measured at one time. */
struct tf_clock_offset {
    uint64_t monotonic_ns; /* 0 if it was not measured */
    int64_t offset_ns;
    uint64_t error_ns;
};

struct tf_clock {
    uint32_t source;
    uint32_t latest; /* which of `later` is whole: the other may be being written */
    struct tf_clock_point start;
    struct tf_clock_point later[2];
    uint64_t start_realtime_ns;
    struct tf_clock_offset offsets[2]; /* in MPI_Init and in MPI_Finalize */
    char domain[48]; /* processes with the same text and source read the same counter */
};

/* One reduction. */
struct tf_reduction_step {
    uint64_t time;
    uint32_t bins; /* freed by it */
    uint8_t strategy;
    uint8_t stream; /* the stream it thinned, or TF_STREAM_N for calls */
    uint8_t value;  /* the new cut.band, cut.stream_band or cut.depths, or the class closed */
    uint8_t reserved;
};

struct tf_header {
    char magic[8];
    uint32_t version;
    uint32_t state;
    uint64_t base;
    uint64_t size;
    uint64_t budget;
    uint32_t tables_size;
    uint32_t tables_used;
    uint32_t bin_size;
    uint32_t bin_count;
    uint32_t bins_used; /* later bins were never written */
    struct tf_axes axes;
    struct tf_cut cut;

    uint64_t job;      /* the same on all ranks of one job */
    uint64_t end_time; /* 0 while recording. Records that end later are to be ignored. */
    uint32_t rank;
    uint32_t ranks; /* 0 without MPI */
    uint32_t pid;
    uint32_t signal;
    uint32_t hooks; /* one bit for each enum tf_hook that was active */
    uint32_t own_resolution;
    tf_ref host;    /* text */
    tf_ref program; /* text: the command's name */
    tf_ref command; /* text: the command line */
    tf_ref output;  /* text: the absolute output directory */
    tf_ref policy;  /* text: the strategies as the user wrote them */
    tf_ref place;   /* text: "Package 0/NUMANode 1", the hwloc objects that hold all its CPUs */
    struct tf_clock clock;

    tf_ref threads;
    tf_ref regions;
    tf_ref modules;
    tf_ref notes;
    uint32_t thread_count; /* indexes and ids are below these; a few may be unused */
    uint32_t region_count;
    tf_ref sections[TF_SECTION_N];
    uint64_t limits[16]; /* by enum tf_limit */

    uint32_t step_count;
    uint32_t reserved[15];
    struct tf_reduction_step steps[TF_MAX_STEPS];
};

/* A warning that was printed while recording, to be repeated in the summary. */
struct tf_note {
    tf_ref next;
    char text[];
};

/* An executable or shared library. It stays listed after dlclose. */
struct tf_module {
    tf_ref next;
    tf_ref path;        /* text, absolute */
    uint64_t bias;      /* address in the process - address in the file */
    uint64_t low, high; /* its addresses in the process */
    uint8_t build_id[20];
    uint8_t build_id_size;
    uint8_t hooks; /* one bit for each enum tf_hook that it was built with */
    uint8_t is_program;
    uint8_t unloaded;
};

enum tf_region_flags {
    TF_REGION_THROTTLED = 1, /* at some time */
    TF_REGION_SITE = 2,      /* named "NAME @ function:line" after `address`, a return address */
    TF_REGION_KERNEL = 4,    /* these two stand for no function: see samples.h */
    TF_REGION_BLOCKED = 8,
};

/* A function has no name here, only an address: the flush looks it up. Regions that end up with
 * the same name, file, line and class are one region to the user. */
struct tf_region {
    tf_ref next;
    tf_ref chain; /* the recorder's hash chain */
    uint32_t id;
    tf_ref name; /* text, or 0 */
    tf_ref file; /* text, or 0 */
    uint32_t line;
    tf_ref module; /* that holds `address`, or 0 */
    uint8_t class_;
    uint8_t role;
    uint8_t activity;
    uint8_t flags;
    uint64_t address;  /* in the process, anywhere in the function; or 0 */
    uint64_t untimed;  /* calls that are on no path: see TF_LIMIT_STACK and TF_LIMIT_NESTED */
    tf_ref throttle;   /* throttle.h, or 0 */
    uint32_t rule;     /* the recorder's: its detail rule */
    uint64_t sequence; /* the recorder's: how often it was set as a marker or counter */
};

enum tf_path_flags {
    /* The function is on the stack already: `inclusive` is no part of the function's total. */
    TF_PATH_RECURSIVE = 1,
    /* The table was full: it sums up calls from any caller, and `parent` means nothing. */
    TF_PATH_FLAT = 2,
};

/* All calls of one region from one parent path on one thread. A call counts when it starts, and
 * adds its inclusive time when it ends. Exclusive time is added at every event, so it is current
 * up to tf_thread.now. The root's `inclusive` on a program's thread is the time without an owner.
 *
 * Recursion is folded through `context`, the path under which this one's callees are listed. That
 * is the path itself, or for a recursive path the first one that called the same region from the
 * same nearest non-recursive path. So the region of `parent` is always the true caller. */
struct tf_path {
    uint64_t key;  /* the recorder's: what a hook knows the region by */
    tf_ref parent; /* 0 for a thread's root, which has no region */
    tf_ref chain;  /* the recorder's hash chain */
    uint64_t calls;
    uint64_t inclusive;
    uint64_t exclusive;
    tf_ref context;
    tf_ref region;
    tf_ref next;   /* in tf_thread.paths */
    uint32_t code; /* the recorder's, as are the next three: the low bits of a short record */
    uint16_t row;
    uint8_t code_bits;
    uint8_t inner;
    uint8_t flags;
    uint8_t bonus; /* the recorder's */
    uint8_t reserved[2];
};

/* An open call. Only `parent`, `path` and `start` are for readers. */
struct tf_frame {
    struct tf_frame *parent; /* null in the root frame, which is no call */
    struct tf_path *path;
    uint64_t start;
    uint64_t sp;     /* the call is over once the stack pointer is at or above this */
    uint64_t match;  /* what its exit is known by */
    uint64_t weight; /* handed up by its children */
    struct tf_frame *child;
    uint16_t depth_row;
    uint8_t retained[TF_RETAINING_STREAM_N];
    uint8_t exit_flags;
    uint8_t detail;
    uint8_t depth; /* up to 255 */
};

/* One location of the trace. A thread that has ended hands it on to the next that starts. */
struct tf_thread {
    struct tf_frame *top;
    uint64_t now; /* of its latest event */
    tf_ref next;
    tf_ref paths;   /* all its paths, the root included */
    uint32_t index; /* 0 is the thread that started the library */
    uint32_t tid;   /* of its latest owner */
    uint64_t first_time;
    uint64_t ended_time; /* of its latest owner, or 0 while that runs */
    uint32_t owners;     /* how many threads have used it */
    uint32_t kind;
    tf_ref companion;
    uint16_t selective;     /* its level is below `full`: see tf_frame_is_shown in detail.h */
    uint16_t changed_level; /* it has TF_KIND_DETAIL records */
    char name[16];
};

_Static_assert(sizeof(struct tf_path) == 64, "a path is one cache line");
_Static_assert(sizeof(struct tf_frame) == 64, "a frame is one cache line");
_Static_assert(sizeof(struct tf_region) == 64, "part of the format");
_Static_assert(sizeof(struct tf_thread) == 80, "part of the format");

#endif
