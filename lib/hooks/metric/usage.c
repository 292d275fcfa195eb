#include "hooks/metric/usage.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/proc_file.h"

static struct tf_descriptor memory, io;
static uint64_t page_size;

void tf_usage_open(void)
{
    if (page_size)
        return;
    page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    tf_proc_file_open(&memory, "/proc/self/statm");
    tf_proc_file_open(&io, "/proc/self/io");
}

struct tf_memory_usage tf_memory_usage(void)
{
    enum { RESIDENT = 1, DATA = 5 };
    char text[256] = "", *rest = text;
    uint64_t pages[DATA + 1];
    tf_proc_file_read(&memory, text, sizeof text);
    for (unsigned i = 0; i <= DATA; i++)
        pages[i] = strtoull(rest, &rest, 10);
    return (struct tf_memory_usage){pages[RESIDENT] * page_size, pages[DATA] * page_size};
}

struct tf_io_usage tf_io_usage(void)
{
    char text[256];
    struct tf_proc_reads ours = tf_proc_reads();
    if (!tf_proc_file_read(&io, text, sizeof text))
        return (struct tf_io_usage){0};
    uint64_t bytes = tf_number_after(text, "rchar: ", 10);
    uint64_t reads = tf_number_after(text, "syscr: ", 10);
    return (struct tf_io_usage){
        true, bytes - MIN(bytes, ours.bytes), tf_number_after(text, "wchar: ", 10),
        reads - MIN(reads, ours.calls) + tf_number_after(text, "syscw: ", 10)};
}
