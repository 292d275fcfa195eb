#include "cpu.h"

#include <cpuid.h>
#include <fcntl.h>

#include "arch/syscall.h"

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
