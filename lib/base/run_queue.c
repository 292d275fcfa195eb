#include "base/run_queue.h"

#include <fcntl.h>

#include "base/proc_file.h"
#include "base/strbuf.h"
#include "base/system.h"

static uint32_t first_tid;
static struct tf_descriptor first;

void tf_run_queue_init(void)
{
    first_tid = (uint32_t)TF_SYSCALL(SYS_gettid);
    tf_proc_file_open(&first, "/proc/thread-self/schedstat");
}

static long read_schedstat(uint32_t tid, char *bytes, size_t capacity)
{
    if (tid == first_tid)
        return (long)tf_proc_file_read(&first, bytes, capacity);
    struct tf_strbuf path = tf_strbuf_in(bytes, capacity);
    tf_strbuf_add(&path, "/proc/self/task/");
    tf_strbuf_add_number(&path, tid);
    tf_strbuf_add(&path, "/schedstat");
    long file = TF_SYSCALL(SYS_openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    long size = TF_SYSCALL(SYS_read, file, bytes, capacity);
    TF_SYSCALL(SYS_close, file);
    return size;
}

/* The second number in the thread's schedstat. */
uint64_t tf_run_queue_wait_ns(uint32_t tid)
{
    char bytes[80];
    long size = read_schedstat(tid, bytes, sizeof bytes);
    uint64_t number = 0;
    for (long i = 0, blanks = 0; i < size && blanks < 2; i++) {
        if (bytes[i] == ' ')
            blanks++;
        else if (blanks == 1)
            number = number * 10 + (uint64_t)(bytes[i] - '0');
    }
    return number;
}
