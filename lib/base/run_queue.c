#include "base/run_queue.h"

#include "base/proc_file.h"
#include "base/system.h"

static uint32_t first_tid;
static struct tf_descriptor first;

void tf_run_queue_init(void)
{
    first_tid = (uint32_t)TF_SYSCALL(SYS_gettid);
    tf_proc_file_open(&first, "/proc/thread-self/schedstat");
}

/* The second number in the thread's schedstat. */
uint64_t tf_run_queue_wait_ns(uint32_t tid)
{
    char bytes[80];
    size_t size = tid == first_tid ? tf_proc_file_read(&first, bytes, sizeof bytes)
                                   : tf_proc_read_thread(tid, "schedstat", bytes, sizeof bytes);
    uint64_t number = 0;
    for (size_t i = 0, blanks = 0; i < size && blanks < 2; i++) {
        if (bytes[i] == ' ')
            blanks++;
        else if (blanks == 1)
            number = number * 10 + (uint64_t)(bytes[i] - '0');
    }
    return number;
}
