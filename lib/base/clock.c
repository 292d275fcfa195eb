#include "base/clock.h"

#include <fcntl.h>
#include <time.h>

#include "base/system.h"

#if TF_TUNED
#include <cpuid.h>
#endif

#ifdef TF_FAKE_CLOCK
_Thread_local uint64_t tf_fake_ticks;
struct tf_clock_state tf_clock = {true, 1000};
#else
struct tf_clock_state tf_clock = {false, 4000};
#endif

/* The one libc call that hooks make: it only forwards to the vDSO, which like all kernel code uses
 * general registers alone. */
uint64_t tf_monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void tf_sleep_until(uint64_t deadline)
{
    for (uint64_t now; (now = tf_monotonic_ns()) < deadline;)
        tf_sleep_ns(deadline - now);
}

#if TF_TUNED
/* The kernel takes "tsc" off this list when it finds that the cores disagree. */
static bool kernel_distrusts_tsc(void)
{
    long file = TF_SYSCALL(SYS_openat, AT_FDCWD,
                           "/sys/devices/system/clocksource/clocksource0/available_clocksource",
                           O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char list[128];
    long size = TF_SYSCALL(SYS_read, file, list, sizeof list);
    TF_SYSCALL(SYS_close, file);
    for (long i = 0; i + 3 < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the kernel filled it
        if (list[i] == 't' && list[i + 1] == 's' && list[i + 2] == 'c' && list[i + 3] <= ' ')
            return false;
    return size > 0;
}

bool tf_tsc_is_invariant(void)
{
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && (d & 1U << 8) && !kernel_distrusts_tsc();
}
#else
bool tf_tsc_is_invariant(void)
{
    return false;
}
#endif
