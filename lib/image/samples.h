/* What sampling and the process's metrics add to an image.
 *
 * A location of the kind TF_THREAD_SAMPLES has paths but no frames. There, tf_path.calls counts the
 * samples whose innermost function is the path's, and the times are sums of the samples' weights:
 * the time that each stands for. That is CPU time, but in a region with TF_REGION_BLOCKED. The
 * root's `inclusive` is the time that the thread waited for a CPU. The regions have the class
 * TF_CLASS_SAMPLE, and the user sees them as functions.
 *
 * Each path beneath the root stands for an *anchor*: the innermost call that hooks had recorded
 * when its samples were taken. It has the anchor's region, or none for a thread's root. Beneath it
 * are only the functions inside that call. Before version 5 there are no anchors, and whole stacks.
 *
 * The paths of a program's thread may have such regions too, with no calls and no times. They are
 * the callers that were found for an MPI call, an OpenMP construct or a user's region. */
#ifndef TF_IMAGE_SAMPLES_H
#define TF_IMAGE_SAMPLES_H

#include "image/records.h"

enum {
    /* Fields: the innermost path's tf_ref / TF_SAMPLE_PATH_UNIT, and the sum of the weights of all
     * the location's samples so far / TF_SAMPLE_TIME_UNIT. So a sample that survives thinning
     * stands for the dropped ones before it. */
    TF_KIND_SAMPLE = TF_KIND_FIRST_SAMPLE,
    /* Fields: by enum tf_metric, the value + 1, or 0 if it could not be read. */
    TF_KIND_METRICS,
};

/* In the key of an anchor's path. The low 32 bits are the tf_ref of the recorded path, or 0 on a
 * thread that no hook had seen. */
#define TF_SAMPLE_ANCHOR (UINT64_C(1) << 58)

#define TF_SAMPLE_PATH_UNIT 64U
#define TF_SAMPLE_TIME_UNIT 256U

/* X(identifier, name, unit, units in a stored 1, whether it is a total since the start,
 * description). Append only. */
#define TF_METRICS(X)                                                                              \
    X(RESIDENT, "resident_memory", "bytes", 1024, 0, "Resident memory of the process")             \
    X(MINOR_FAULTS, "minor_page_faults", "faults", 1, 1, "Page faults that needed no I/O")         \
    X(MAJOR_FAULTS, "major_page_faults", "faults", 1, 1, "Page faults that needed I/O")            \
    X(WAITS, "voluntary_context_switches", "switches", 1, 1, "Times that a thread blocked")        \
    X(PREEMPTIONS, "involuntary_context_switches", "switches", 1, 1,                               \
      "Times that a thread was preempted")                                                         \
    X(USER_TIME, "user_cpu_time", "ns", 1000, 1, "CPU time of all threads in user mode")           \
    X(SYSTEM_TIME, "system_cpu_time", "ns", 1000, 1, "CPU time of all threads in the kernel")      \
    X(READ, "io_read_bytes", "bytes", 1, 1, "Bytes read by system calls")                          \
    X(WRITTEN, "io_written_bytes", "bytes", 1, 1, "Bytes written by system calls")

#define TF_ENUMERATOR(id, ...) TF_METRIC_##id,
enum tf_metric { TF_METRICS(TF_ENUMERATOR) TF_METRIC_N };
#undef TF_ENUMERATOR

/* In an archive: the moment of a sample, and the time that it stands for. */
#define TF_SAMPLE_PARAMETER "sample_ns"

#endif
