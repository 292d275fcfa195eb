/* What hooks need of the kernel. Nothing here calls code that the program could have replaced,
 * changes errno or touches a vector register. */
#ifndef TF_BASE_SYSTEM_H
#define TF_BASE_SYSTEM_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/syscall.h"

/* Whether a word can be read there. */
bool tf_is_readable(uintptr_t address);

void tf_sleep_ns(uint64_t ns);

static inline int tf_tid(void)
{
    return (int)TF_SYSCALL(SYS_gettid);
}

/* Adds O_CLOEXEC. Returns the descriptor or -errno. */
static inline long tf_open_file(const char *path, int flags)
{
    return TF_SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

/* Private, zeroed memory; or null. */
void *tf_map_anonymous(size_t size);

/* The CPU time of a thread of this process, or 0 if it has ended. A `tid` of 0 means the caller. */
uint64_t tf_cpu_ns_of_thread(int tid);

static inline uint64_t tf_thread_cpu_ns(void)
{
    return tf_cpu_ns_of_thread(0);
}

/* As the kernel numbers the clocks of threads. */
enum tf_cpu_clock { TF_USER_AND_SYSTEM_TIME = 4, TF_USER_TIME = 5, TF_ALL_TIME = 6 };

static inline int tf_clock_of_thread(int tid, enum tf_cpu_clock which)
{
    return (int)(~(unsigned)tid << 3 | which);
}

/* One round of waiting for another thread: spins at first, then yields, then sleeps. False once
 * `*rounds`, which starts at 0, amounts to about five seconds. */
TF_EXPORT bool tf_wait_a_little(unsigned *rounds);

/* Call once, before tf_fence_all_threads. */
void tf_fence_prepare(void);

/* A memory barrier on every thread of the process, so that their fast paths need none. False if
 * the kernel lacks membarrier or a seccomp filter refuses it. Changing a page's protection is no
 * substitute: it interrupts the other cores only where the CPU cannot invalidate their TLBs. */
bool tf_fence_all_threads(void);

/* The calling thread's alternate signal stack. */
struct tf_signal_stack {
    uintptr_t low, high; /* equal if the thread has none */
    bool in_use;
};

struct tf_signal_stack tf_signal_stack(void);

#endif
