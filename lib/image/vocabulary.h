/* The words of tracefit, and the enumerations that images store by number.
 *
 *   call        one finished region instance: one record, written at its exit
 *   depth       how many calls are open around a call, on its thread
 *   class       the kind of an event
 *   weight      a call's importance in ticks: its duration, raised as tf_weight describes
 *   band        log2 of a weight; in a stream, the trailing zeros of a hashed sequence number
 *   stream      records that thin out by sequence number, not by duration
 *   partition   all records of one (class, depth, band), or of one (stream, band)
 *   bin         a small block of the buffer; a partition is a chain of bins
 *   cut         which partitions are closed
 *   resolution  the duration from which on every call is kept
 *   step        one pass through the program's main loop
 *   window      whole steps, or a stretch of time, from which nothing is dropped
 *   path        a node of a thread's call tree, with exact totals
 *   location    one line of the timeline: a thread, or what a hook records beside the threads
 *   image       the buffer, which holds all that is needed to read it
 *   tick        the unit of time in an image: a few nanoseconds
 *
 * These numbers are part of the image format: append, never renumber. Hooks declare theirs in
 * registry.def. */
#ifndef TF_IMAGE_VOCABULARY_H
#define TF_IMAGE_VOCABULARY_H

#include <stdbool.h>
#include <stdint.h>

#define TF_STRATEGIES(X)                                                                           \
    X(OCCURRENCE, "occurrence")                                                                    \
    X(CLASS, "class")                                                                              \
    X(DEPTH, "depth")                                                                              \
    X(DURATION, "duration")

/* X(identifier, name, class that takes it along when dropped, guaranteed percent of the bins). */
#define TF_STREAMS(X)                                                                              \
    X(MESSAGE, "message", MPI_P2P, 22)                                                             \
    X(COLLECTIVE, "collective", MPI_COLLECTIVE, 7)                                                 \
    X(TEAM, "team", OPENMP, 7)                                                                     \
    X(SAMPLE, "sample", SAMPLE, 10)                                                                \
    X(METRIC, "metric", METRIC, 2)                                                                 \
    X(MARKER, "marker", USER, 2)

#define TF_DETAILS(X)                                                                              \
    X(OFF, "off")                                                                                  \
    X(COUNT, "count")                                                                              \
    X(ANNOTATE, "annotate")                                                                        \
    X(BURST, "burst")                                                                              \
    X(FULL, "full")                                                                                \
    X(FORCEOFF, "forceoff")

/* X(identifier, name in the summary, what the count counts). Each is a way in which recording
 * degrades instead of failing. */
#define TF_LIMITS(X)                                                                               \
    X(PATHS, "paths", "calls are in their function's totals only: the call-path table is full")    \
    X(REGIONS, "regions", "regions share the name (other): the region table is full")              \
    X(STACK, "stack", "calls are counted but not timed: no room for their stack frame")            \
    X(THREADS, "threads", "threads were not recorded: the thread table is full")                   \
    X(NESTED, "nested", "calls are counted but not timed: their signal arrived inside a hook")     \
    X(RECORDS, "records", "records were lost: no bin could be had")                                \
    X(CLOCK, "clock", "times were held still: the clock stepped back")                             \
    X(UNBALANCED, "unbalanced", "ends of user regions had no matching begin")                      \
    X(TABLES, "tables", "other table entries were left out: the tables are full")                  \
    X(LEVELS, "levels", "changes to a lower detail level are not shown: there were too many")      \
    X(SELECTED, "selected",                                                                        \
      "processes filled up with selected calls: later ones thin out like others")                  \
    X(FORKS, "forks", "children of fork called instrumented functions, and were not traced")       \
    X(SPLIT, "split", "fiber switches or jumps out of a hook split calls, which count once")       \
    X(CALLERS, "callers", "times, the callers of MPI or OpenMP were left out: the tables are full")

#define TF_ENUMERATOR(id, ...) TF_STRATEGY_##id,
enum tf_strategy { TF_STRATEGIES(TF_ENUMERATOR) TF_STRATEGY_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_STREAM_##id,
enum tf_stream { TF_STREAMS(TF_ENUMERATOR) TF_STREAM_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_DETAIL_##id,
enum tf_detail { TF_DETAILS(TF_ENUMERATOR) TF_DETAIL_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_LIMIT_##id,
enum tf_limit { TF_LIMITS(TF_ENUMERATOR) TF_LIMIT_N };
#undef TF_ENUMERATOR

// NOLINTBEGIN(bugprone-macro-parentheses): the rows add up to a count
enum tf_hook {
#define TF_HOOK(id, number, name) TF_HOOK_##id = (number),
#include "registry.def"
    TF_HOOK_N = 0
#define TF_HOOK(...) +1
#include "registry.def"
};

#define TF_HOOKS_WITH_SLEDS (1U << TF_HOOK_XRAY | 1U << TF_HOOK_FENTRY)
#define TF_HOOKS_OF_GCC (1U << TF_HOOK_FENTRY | 1U << TF_HOOK_INSTRUMENT)
#define TF_HOOKS_OF_FUNCTIONS (TF_HOOKS_WITH_SLEDS | TF_HOOKS_OF_GCC)

enum tf_class {
#define TF_CLASS(id, number, ...) TF_CLASS_##id = (number),
#include "registry.def"
    TF_CLASS_N = 0
#define TF_CLASS(...) +1
#include "registry.def"
};

enum tf_attribute {
#define TF_ATTRIBUTE(id, number, ...) TF_ATTRIBUTE_##id = (number),
#include "registry.def"
    TF_ATTRIBUTE_N = 0
#define TF_ATTRIBUTE(...) +1
#include "registry.def"
};
// NOLINTEND(bugprone-macro-parentheses)

/* The kinds of records, with the fields of each. Fields that a reader does not know are skipped. */
enum tf_kind {
    TF_KIND_CALL = 1,  /* region id, then pairs of enum tf_attribute and value */
    TF_KIND_MARKER,    /* region id of its name, zigzag value + 1 or 0 for none */
    TF_KIND_COUNTER,   /* region id of its name, the bits of a double with the bytes swapped */
    TF_KIND_DETAIL,    /* the enum tf_detail that the thread has from here on */
    TF_KIND_STALL = 6, /* never stored: the flush makes it up */
    TF_KIND_SERIES,    /* likewise */
#define TF_KINDS(id, first, last) TF_KIND_FIRST_##id = (first),
#include "registry.def"
    TF_KIND_N = 32
};

/* The tables of a hook or feature, each laid out in the header of its name. */
enum tf_section {
    TF_SECTION_SERIES = 3,
    TF_SECTION_THROTTLE,
    TF_SECTION_POLICY,
    TF_SECTION_WINDOWS,
    TF_SECTION_ENDING,
    TF_SECTION_ESTIMATES = 9,
    TF_SECTION_BASELINE,
    TF_SECTION_WAITING,
    TF_SECTION_COST = 15,
#define TF_SECTION(id, number) TF_SECTION_##id = (number),
#include "registry.def"
    TF_SECTION_N = 16
};

enum tf_thread_kind {
    TF_THREAD_PROGRAM,
    TF_THREAD_SAMPLES, /* holds the samples of the thread `companion` */
    TF_THREAD_METRICS, /* holds the process's metrics */
    TF_THREAD_DEVICE,  /* holds calls that ran on no CPU: see record/finished.h */
    TF_THREAD_KIND_N
};

static inline bool tf_has_calls(enum tf_thread_kind kind)
{
    return kind == TF_THREAD_PROGRAM || kind == TF_THREAD_DEVICE;
}

_Static_assert(TF_CLASS_N <= 32 && TF_HOOK_N <= 32, "sets of these are 32 bits");
_Static_assert(TF_ATTRIBUTE_N < 128, "an attribute's number is written as one byte");

/* Calls have the classes from here on; the ones before it occur in streams only. */
#define TF_FIRST_CALL_CLASS TF_CLASS_FUNCTION
#define TF_CALL_CLASS_N (TF_CLASS_N - TF_FIRST_CALL_CLASS)

/* A record in one of the first streams keeps the calls around it: see tf_stream_write. */
#define TF_RETAINING_STREAM_N 3

/* What a region does. Each has an OTF2 region role of the same name. */
// clang-format off
#define TF_ROLES(X) \
    X(FUNCTION) X(CODE) X(ARTIFICIAL) X(POINT2POINT) X(BARRIER) X(COLL_ONE2ALL) X(COLL_ALL2ONE) \
    X(COLL_ALL2ALL) X(COLL_OTHER) X(RMA) X(FILE_IO) X(FILE_IO_METADATA) X(PARALLEL) X(LOOP) \
    X(SECTIONS) X(SINGLE) X(MASTER) X(WORKSHARE) X(CRITICAL) X(CRITICAL_SBLOCK) X(ORDERED) \
    X(ORDERED_SBLOCK) X(ATOMIC) X(IMPLICIT_BARRIER) X(TASK) X(TASK_CREATE) X(TASK_WAIT) \
    X(WRAPPER) X(DATA_TRANSFER) X(ALLOCATE) X(DEALLOCATE) X(THREAD_CREATE) X(THREAD_WAIT)

/* The programming model that a class belongs to. OTF2 has a paradigm of each name. */
#define TF_PARADIGMS(X) \
    X(UNKNOWN) X(USER) X(COMPILER) X(SAMPLING) X(MPI) X(OPENMP) X(PTHREAD) \
    X(SHMEM) X(CUDA) X(HIP) X(OPENCL) X(OPENACC) X(KOKKOS) X(NONE)
// clang-format on

#define TF_ENUMERATOR(id) TF_ROLE_##id,
enum tf_role { TF_ROLES(TF_ENUMERATOR) TF_ROLE_N };
#undef TF_ENUMERATOR

#define TF_ENUMERATOR(id) TF_PARADIGM_##id,
enum tf_paradigm { TF_PARADIGMS(TF_ENUMERATOR) };
#undef TF_ENUMERATOR

/* Whether a region's exclusive time is useful, or what the efficiency metrics count it under. */
enum tf_activity {
    TF_ACTIVITY_USEFUL,
    TF_ACTIVITY_MPI,
    TF_ACTIVITY_OPENMP_WAIT,
    TF_ACTIVITY_OPENMP_RUNTIME,
    TF_ACTIVITY_N
};

struct tf_class_info {
    const char *name;
    enum tf_paradigm paradigm;
    enum tf_role role;         /* of its regions, unless they have their own */
    enum tf_activity activity; /* likewise */
    uint8_t bonus;             /* a call outranks functions that take up to 2^bonus times as long */
    uint8_t cost;              /* of recording a call, in eighths of a function's; 14 is usual */
    const char *other;         /* required: it stands in for regions that find no room */
};

extern const struct tf_class_info tf_classes[TF_CLASS_N];

/* Names for users. A number out of range gives "?". */
const char *tf_class_name(unsigned class_);
const char *tf_strategy_name(unsigned strategy);
const char *tf_stream_name(unsigned stream);
const char *tf_detail_name(unsigned detail);
const char *tf_hook_name(unsigned hook);
const char *tf_activity_name(unsigned activity);
const char *tf_thread_kind_name(unsigned kind);
const char *tf_limit_name(unsigned limit);
const char *tf_limit_meaning(unsigned limit);

#endif
