/* What hooks need of the kernel. Nothing here calls code that the program could have replaced,
 * changes errno or touches a vector register. */
#ifndef TF_BASE_SYSTEM_H
#define TF_BASE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/syscall.h"

/* Whether a word can be read there. */
bool tf_is_readable(uintptr_t address);

void tf_sleep_ns(uint64_t ns);

/* The CPU time of the calling thread. */
uint64_t tf_thread_cpu_ns(void);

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
