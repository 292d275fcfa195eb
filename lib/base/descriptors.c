#include "base/descriptors.h"

#include <limits.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/system.h"

#ifndef SYS_close_range
#define SYS_close_range 436 /* on every CPU */
#endif

static struct tf_descriptor *all;
static _Thread_local long apart_tid __attribute__((tls_model("initial-exec")));

static unsigned limit_below(unsigned most)
{
    struct rlimit limit = {0, 0};
    TF_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    return (unsigned)MIN(limit.rlim_cur, most);
}

static unsigned lowest_of_ours(void)
{
    unsigned top = limit_below(FD_SETSIZE);
    return top - top / 8;
}

void tf_descriptors_take_low(fd_set *taken)
{
    FD_ZERO(taken);
    long file = tf_open_file("/", O_PATH), end = lowest_of_ours();
    for (; file >= 0 && file < end; file = TF_SYSCALL(SYS_fcntl, file, F_DUPFD_CLOEXEC, file))
        FD_SET(file, taken);
    if (file >= 0)
        TF_SYSCALL(SYS_close, file);
}

void tf_descriptors_free_low(const fd_set *taken)
{
    for (int file = 0; file < FD_SETSIZE; file++)
        if (FD_ISSET(file, taken))
            TF_SYSCALL(SYS_close, file);
}

void tf_descriptor_hold(struct tf_descriptor *held, long file)
{
    if (file < 0)
        return;
    long high = TF_SYSCALL(SYS_fcntl, file, F_DUPFD_CLOEXEC, lowest_of_ours());
    TF_SYSCALL(SYS_close, file);
    struct stat status = {0};
    if (high < 0 || TF_SYSCALL(SYS_fstat, high, &status) != 0)
        return;
    bool listed = held->number;
    TF_STORE(held->number, (int)high);
    TF_STORE(held->device, status.st_dev);
    TF_STORE(held->inode, status.st_ino);
    if (!listed) {
        held->next = all;
        TF_RELEASE(all, held);
    }
}

bool tf_descriptor_is_open(const struct tf_descriptor *held)
{
    struct stat status = {0};
    int number = TF_LOAD(held->number);
    return number && TF_SYSCALL(SYS_fstat, number, &status) == 0 &&
           status.st_dev == TF_LOAD(held->device) && status.st_ino == TF_LOAD(held->inode);
}

void tf_descriptor_close(const struct tf_descriptor *held)
{
    if (tf_descriptor_is_open(held))
        TF_SYSCALL(SYS_close, TF_LOAD(held->number));
}

void tf_descriptors_close_ours(void)
{
    for (const struct tf_descriptor *held = TF_ACQUIRE(all); held; held = held->next)
        tf_descriptor_close(held);
}

static void close_between(unsigned first, unsigned end)
{
    if (first == end || TF_SYSCALL(SYS_close_range, first, end - 1) == 0)
        return;
    for (end = limit_below(MIN(end, 1U << 20)); first < end; first++)
        TF_SYSCALL(SYS_close, first);
}

void tf_descriptors_keep_apart(void)
{
    /* Containers often refuse unshare, and old kernels lack close_range. */
    enum { UNSHARE = 2 }; /* CLOSE_RANGE_UNSHARE */
    if (TF_SYSCALL(SYS_unshare, CLONE_FILES) != 0 &&
        TF_SYSCALL(SYS_close_range, INT_MAX, INT_MAX, UNSHARE) != 0)
        return;
    apart_tid = tf_tid();
    /* Closes the gaps between ours, from the lowest up. */
    for (unsigned first = 0, end = 0; end < INT_MAX; first = end + 1) {
        end = INT_MAX;
        for (const struct tf_descriptor *held = TF_ACQUIRE(all); held; held = held->next) {
            unsigned number = (unsigned)held->number;
            if (number >= first && number < end && tf_descriptor_is_open(held))
                end = number;
        }
        close_between(first, end);
    }
}

bool tf_descriptors_are_apart(void)
{
    return apart_tid == tf_tid();
}
