#include "base/run_queue.h"

#include <string.h>

#include "base/proc_file.h"
#include "base/system.h"

static uint32_t first_tid;
static struct tf_descriptor first;

void tf_run_queue_init(void)
{
    first_tid = (uint32_t)tf_tid();
    tf_proc_file_open(&first, "/proc/thread-self/schedstat");
}

/* The second and third number in the thread's schedstat. */
struct tf_run_queue tf_run_queue_of(uint32_t tid)
{
    char bytes[80];
    size_t size = tid == first_tid ? tf_proc_file_read(&first, bytes, sizeof bytes)
                                   : tf_proc_read_thread(tid, "schedstat", bytes, sizeof bytes);
    const char *wait = size ? strchr(bytes, ' ') : NULL;
    if (!wait)
        return (struct tf_run_queue){0, 0};
    return (struct tf_run_queue){tf_number_after(wait, " ", 10),
                                 tf_number_after(wait + 1, " ", 10)};
}
