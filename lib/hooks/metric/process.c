/* The process's memory, page faults, context switches, CPU time and I/O, over time. */
#include <sys/resource.h>

#include "base/system.h"
#include "hooks/metric/usage.h"
#include "hooks/subsystem.h"
#include "image/samples.h"
#include "record/call.h"
#include "record/claim.h"
#include "record/core/region.h"
#include "record/core/write.h"

static struct tf_thread_state *location;
static uint64_t period_ns, sequence;

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static void measure(uint64_t fields[TF_METRIC_N])
{
    struct rusage usage = {0};
    if (TF_SYSCALL(SYS_getrusage, RUSAGE_SELF, &usage) == 0) {
        fields[TF_METRIC_MINOR_FAULTS] = 1 + (uint64_t)usage.ru_minflt;
        fields[TF_METRIC_MAJOR_FAULTS] = 1 + (uint64_t)usage.ru_majflt;
        fields[TF_METRIC_WAITS] = 1 + (uint64_t)usage.ru_nvcsw;
        fields[TF_METRIC_PREEMPTIONS] = 1 + (uint64_t)usage.ru_nivcsw;
        fields[TF_METRIC_USER_TIME] = 1 + microseconds(usage.ru_utime);
        fields[TF_METRIC_SYSTEM_TIME] = 1 + microseconds(usage.ru_stime);
    }
    uint64_t resident = tf_memory_usage().resident;
    if (resident)
        fields[TF_METRIC_RESIDENT] = 1 + resident / 1024;
    struct tf_io_usage io = tf_io_usage();
    if (io.is_known) {
        fields[TF_METRIC_READ] = 1 + io.read;
        fields[TF_METRIC_WRITTEN] = 1 + io.written;
    }
}

static void record_as_number(uint64_t number)
{
    struct tf_record record = {.kind = TF_KIND_METRICS, .count = TF_METRIC_N};
    measure(record.fields);
    if (!tf_claim_location(location))
        return;
    tf_tick(location);
    record.end = location->stored.now;
    /* These follow the clock and not the program, so they stay evenly spaced. */
    unsigned band = tf_band_of_draw(location, number | UINT64_C(1) << 47);
    if (tf_stream_write(location, TF_STREAM_METRIC, band, &record))
        tf_hook_is_active(TF_HOOK_METRIC);
    tf_release(location);
}

static bool start(const struct tf_settings *settings)
{
    period_ns = settings->metric_period_ns;
    if (!period_ns || !(location = tf_location_new(TF_THREAD_METRICS)))
        return false;
    tf_usage_open();
    return true;
}

static uint64_t task(void)
{
    record_as_number(sequence);
    /* It sleeps until the next sequence number whose band is still kept. */
    unsigned band = TF_LOAD(tf_buffer.header->cut.stream_band[TF_STREAM_METRIC]);
    if (band >= TF_BANDS || tf_buffer_is_full())
        return 0;
    uint64_t steps = (sequence | ((UINT64_C(1) << band) - 1)) + 1 - sequence, delay;
    sequence += steps;
    return __builtin_mul_overflow(steps, period_ns, &delay) || delay > INT64_MAX ? 0 : delay;
}

/* Sequence number 0 has the highest band, so the last values are kept as long as the first. */
static void finish(void)
{
    record_as_number(0);
}

const struct tf_subsystem tf_metric_subsystem = {start, task, finish};
