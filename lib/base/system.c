#include "base/system.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "cpu.h"

/* The kernel reads the signal set, with EFAULT if it cannot, before it rejects the `how` of -1. */
bool tf_is_readable(uintptr_t address)
{
    return TF_SYSCALL(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL;
}

void tf_sleep_ns(uint64_t ns)
{
    struct timespec time = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    TF_SYSCALL(SYS_nanosleep, &time, 0);
}

void *tf_map_anonymous(size_t size)
{
    long area =
        TF_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return area < 0 ? NULL : (void *)area;
}

uint64_t tf_cpu_ns_of_thread(int tid)
{
    struct timespec time = {0, 0};
    TF_SYSCALL(SYS_clock_gettime, tf_clock_of_thread(tid, TF_ALL_TIME), &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

bool tf_wait_a_little(unsigned *rounds)
{
    enum { SPINS = 200, YIELDS = SPINS + 50, SLEEPS = YIELDS + 30000 };
    unsigned round = (*rounds)++;
    if (round < SPINS)
        tf_cpu_relax();
    else if (round < YIELDS)
        TF_SYSCALL(SYS_sched_yield);
    else
        tf_sleep_ns(100000);
    return round < SLEEPS;
}

void tf_fence_prepare(void)
{
    TF_SYSCALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool tf_fence_all_threads(void)
{
    return TF_SYSCALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0;
}

struct tf_signal_stack tf_signal_stack(void)
{
    stack_t stack = {.ss_flags = SS_DISABLE};
    TF_SYSCALL(SYS_sigaltstack, 0, &stack);
    uintptr_t low = (uintptr_t)stack.ss_sp;
    return (struct tf_signal_stack){low, low + stack.ss_size, stack.ss_flags & SS_ONSTACK};
}
