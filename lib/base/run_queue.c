#include "base/run_queue.h"

#include "base/proc_file.h"
#include "base/system.h"

static uint32_t first_tid;
static struct tf_descriptor first;

void tf_run_queue_init(void)
{
    first_tid = (uint32_t)tf_tid();
    tf_proc_file_open(&first, "/proc/thread-self/schedstat");
}

/* The second number in the thread's schedstat. */
uint64_t tf_run_queue_wait_ns(uint32_t tid)
{
    char bytes[80];
    size_t size = tid == first_tid ? tf_proc_file_read(&first, bytes, sizeof bytes)
                                   : tf_proc_read_thread(tid, "schedstat", bytes, sizeof bytes);
    return size ? tf_number_after(bytes, " ", 10) : 0;
}
