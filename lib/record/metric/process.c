#include "record/metric/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/samples.h"
#include "record/call.h"
#include "record/region.h"
#include "record/write.h"

/* A file of /proc. It stays open, high above the program's descriptors: opening it each time would
 * cost more, and could take the number that the program expects from its next open. */
struct source {
    long file;
    dev_t device;
    ino_t inode;
};

static struct source memory, io;
static struct tf_local *location;
static uint64_t period_ns, sequence, page_size;
static uint64_t bytes_read; /* by us */

static struct source open_source(const char *path)
{
    struct source source = {.file = -1};
    struct rlimit limit;
    struct stat status;
    int low = open(path, O_RDONLY | O_CLOEXEC);
    if (low < 0)
        return source;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && fstat(low, &status) == 0) {
        rlim_t top = limit.rlim_cur < 1024 ? limit.rlim_cur : 1024;
        source = (struct source){fcntl(low, F_DUPFD_CLOEXEC, (int)(top - top / 16)), status.st_dev,
                                 status.st_ino};
    }
    close(low);
    return source;
}

/* False for good once the program has closed the descriptor, or put another file there. */
static bool read_source(struct source *source, char *text, size_t size)
{
    struct stat status = {0};
    if (source->file < 0 || TF_SYSCALL(SYS_fstat, source->file, &status) != 0 ||
        status.st_dev != source->device || status.st_ino != source->inode) {
        source->file = -1;
        return false;
    }
    long length = TF_SYSCALL(SYS_pread64, source->file, text, size - 1, 0);
    if (length <= 0)
        return false;
    text[length] = '\0';
    bytes_read += (uint64_t)length;
    return true;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *digit = strstr(text, label);
    uint64_t number = 0;
    if (digit)
        for (digit += strlen(label); *digit >= '0' && *digit <= '9'; digit++)
            number = number * 10 + (uint64_t)(*digit - '0');
    return number;
}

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
    char text[256] = "";
    if (read_source(&memory, text, sizeof text) && number_after(text, " "))
        fields[TF_METRIC_RESIDENT] = 1 + number_after(text, " ") * page_size / 1024;
    uint64_t ours = bytes_read;
    if (read_source(&io, text, sizeof text)) {
        uint64_t all = number_after(text, "rchar: ");
        fields[TF_METRIC_READ] = 1 + (all > ours ? all - ours : 0);
        fields[TF_METRIC_WRITTEN] = 1 + number_after(text, "wchar: ");
    }
}

static void record_as_number(uint64_t number)
{
    struct tf_record record = {.kind = TF_KIND_METRICS, .count = TF_METRIC_N};
    measure(record.fields);
    if (!tf_open_location(location))
        return;
    tf_tick(location);
    record.end = location->stored.now;
    if (tf_stream_write(location, TF_STREAM_METRIC, tf_stream_band(location, number), &record))
        tf_hook_is_active(TF_HOOK_METRIC);
    tf_close(location);
}

bool tf_metrics_start(const struct tf_settings *settings)
{
    period_ns = settings->metric_period_ns;
    if (!period_ns || !(location = tf_location_new(TF_THREAD_METRICS)))
        return false;
    page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    memory = open_source("/proc/self/statm");
    io = open_source("/proc/self/io");
    return true;
}

uint64_t tf_metrics_task(void)
{
    record_as_number(sequence);
    /* It sleeps through the numbers that would be dropped. */
    unsigned band = TF_LOAD(tf_buffer.header->cut.stream_band[TF_STREAM_METRIC]);
    if (band >= TF_BANDS || tf_buffer_is_full())
        return 0;
    uint64_t steps = (sequence | ((UINT64_C(1) << band) - 1)) + 1 - sequence, delay;
    sequence += steps;
    return __builtin_mul_overflow(steps, period_ns, &delay) || delay > INT64_MAX ? 0 : delay;
}

/* The last values are kept as long as the first. */
void tf_metrics_finish(void)
{
    record_as_number(0);
}
