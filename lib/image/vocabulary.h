/* The words of tracefit, and the enumerations that images store by number.
 *
 *   call        one finished region instance: one record, written at its exit
 *   level       a call's depth on its thread's stack, from 0
 *   class       the kind of an event
 *   weight      a call's importance in ticks: its duration, raised as record/call.h describes
 *   band        log2 of a weight; in a stream, the trailing zeros of a sequence number
 *   stream      records that thin out by sequence number, not by duration
 *   partition   all records of one (class, level, band), or of one (stream, band)
 *   bin         a small block of the buffer; a partition is a chain of bins
 *   cut         which partitions are closed
 *   resolution  the duration from which on every call is kept
 *   path        a node of a thread's call tree, with exact totals
 *   image       the buffer, which holds all that is needed to read it
 *   tick        the unit of time in an image: a few nanoseconds
 *
 * These numbers are part of the image format: append, never renumber. */
#ifndef TF_IMAGE_VOCABULARY_H
#define TF_IMAGE_VOCABULARY_H

/* X(identifier, name). The order is the default order of dropping, least important first. */
#define TF_CLASSES(X)                                                                              \
    X(METRIC, "metric")                                                                            \
    X(SAMPLE, "sample")                                                                            \
    X(FUNCTION, "function")                                                                        \
    X(OPENMP, "openmp")                                                                            \
    X(USER, "user")                                                                                \
    X(MPI_OTHER, "mpi-other")                                                                      \
    X(MPI_P2P, "mpi-p2p")                                                                          \
    X(MPI_COLLECTIVE, "mpi-collective")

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

#define TF_HOOKS(X)                                                                                \
    X(XRAY, "xray")                                                                                \
    X(INSTRUMENT, "instrument-functions")                                                          \
    X(USER, "user")                                                                                \
    X(MPI, "mpi")                                                                                  \
    X(OPENMP, "openmp")                                                                            \
    X(SAMPLE, "sample")                                                                            \
    X(METRIC, "metric")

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
    X(SPLIT, "split", "fiber switches or jumps out of a hook split calls, which count once")

#define TF_ENUMERATOR(id, ...) TF_CLASS_##id,
enum tf_class { TF_CLASSES(TF_ENUMERATOR) TF_CLASS_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_STRATEGY_##id,
enum tf_strategy { TF_STRATEGIES(TF_ENUMERATOR) TF_STRATEGY_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_STREAM_##id,
enum tf_stream { TF_STREAMS(TF_ENUMERATOR) TF_STREAM_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_DETAIL_##id,
enum tf_detail { TF_DETAILS(TF_ENUMERATOR) TF_DETAIL_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_HOOK_##id,
enum tf_hook { TF_HOOKS(TF_ENUMERATOR) TF_HOOK_N };
#undef TF_ENUMERATOR
#define TF_ENUMERATOR(id, ...) TF_LIMIT_##id,
enum tf_limit { TF_LIMITS(TF_ENUMERATOR) TF_LIMIT_N };
#undef TF_ENUMERATOR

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
    X(WRAPPER)
// clang-format on

#define TF_ENUMERATOR(id) TF_ROLE_##id,
enum tf_role { TF_ROLES(TF_ENUMERATOR) TF_ROLE_N };
#undef TF_ENUMERATOR

/* Where a region's exclusive time counts in the efficiency metrics. */
enum tf_activity {
    TF_ACTIVITY_USEFUL,
    TF_ACTIVITY_MPI,
    TF_ACTIVITY_OPENMP_WAIT,
    TF_ACTIVITY_OPENMP_RUNTIME,
    TF_ACTIVITY_N
};

/* Names for users. A number out of range gives "?". */
const char *tf_class_name(unsigned class_);
const char *tf_strategy_name(unsigned strategy);
const char *tf_stream_name(unsigned stream);
const char *tf_detail_name(unsigned detail);
const char *tf_hook_name(unsigned hook);
const char *tf_limit_name(unsigned limit);
const char *tf_limit_meaning(unsigned limit);

#endif
