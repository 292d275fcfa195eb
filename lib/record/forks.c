#include "record/forks.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffer/memory.h"
#include "buffer/tables.h"
#include "process/children.h"
#include "record/core/threads.h"

/* A child cannot read these from the header. */
static size_t buffer_size;
static long parent;

/* When a signal handler forks, the hook that it interrupted goes on in the child, and would stumble
 * over the zeros. That child gets a copy of the buffer. */
static _Thread_local void *copy __attribute__((tls_model("initial-exec")));

static void before_fork(void)
{
    const struct tf_header *header = tf_image();
    if (!header || !tf_thread_is_nested())
        return;
    long area = TF_SYSCALL(SYS_mmap, 0, buffer_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area < 0)
        return;
    copy = (void *)area;
    memcpy(copy, header, TF_LOAD(header->tables_used));
    memcpy((char *)copy + header->tables_size, tf_buffer.bins,
           (size_t)TF_LOAD(header->bins_used) * header->bin_size);
    ((struct tf_header *)copy)->version = 0;
}

static void in_parent(void)
{
    if (copy)
        TF_SYSCALL(SYS_munmap, copy, buffer_size);
    copy = NULL;
}

static void in_child(void)
{
    if (!buffer_size)
        return;
    int saved = errno;
    tf_process.recording = false;
    tf_unlock(&tf_buffer.lock);
    if (copy) {
        TF_SYSCALL(SYS_mremap, copy, buffer_size, buffer_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                   tf_buffer.header);
        /* The hook still needs tf_self. The thread stops at its next event. */
        __atomic_fetch_or(&tf_self->flags.remote, TF_REMOTE_CONFIG_CHANGED, __ATOMIC_SEQ_CST);
        tf_threads_end_sweep();
    } else {
        tf_thread_disable();
        tf_memory_disown(tf_buffer.header, buffer_size);
    }
    copy = NULL;
    errno = saved;
}

void tf_forks_start(void)
{
    buffer_size = tf_buffer.header->budget;
    parent = TF_SYSCALL(SYS_getpid);
    tf_children_init();
    pthread_atfork(before_fork, in_parent, in_child);
}

bool tf_forks_handle_fault(const void *address)
{
    if ((uintptr_t)address - (uintptr_t)tf_buffer.header >= buffer_size ||
        TF_SYSCALL(SYS_getpid) == parent)
        return false;
    in_child();
    return true;
}

pid_t tf_forks_call(pid_t (*make_child)(void))
{
    before_fork();
    pid_t child = make_child();
    if (child)
        in_parent();
    else
        in_child();
    return child;
}
