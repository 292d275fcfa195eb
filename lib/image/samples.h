/* What sampling and the process's metrics add to an image. Neither has tables of its own.
 *
 * A location of the kind TF_THREAD_SAMPLES has paths but no frames. There, tf_path.calls counts the
 * samples whose innermost function is the path's, and the times are sums of the samples' weights:
 * the CPU time that each stands for. Its regions have the class TF_CLASS_SAMPLE, and the user
 * sees them as functions. */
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

#endif
