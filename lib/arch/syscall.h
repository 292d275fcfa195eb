/* System calls that leave errno alone and cannot be cancelled. Async-signal-safe. */
#ifndef TF_ARCH_SYSCALL_H
#define TF_ARCH_SYSCALL_H

#include <sys/syscall.h>

#include "arch/compiler.h"

/* Returns -errno on failure. */
TF_EXPORT long tf_syscall6(long number, long a, long b, long c, long d, long e, long f);

#define TF_SYSCALL_(number, a, b, c, d, e, f, ...)                                                 \
    tf_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define TF_SYSCALL(...) TF_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#endif
