/* Interposes syscall, to see a program end by a raw exit. */
#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#include "arch/syscall.h"
#include "base/next.h"
#include "cpu.h"
#include "runtime/raw_exit.h"

TF_NEXT(syscall);

static bool is_constructed;

__attribute__((constructor(102))) static void note_construction(void)
{
    TF_RELEASE(is_constructed, true);
}

/* An allocator that sets itself up calls us before our constructors, and an ifunc resolver even
 * before we are relocated. Neither can afford dlsym. */
static long early_syscall(long number, const long *words)
{
    /* It points to itself once we are relocated. Until then errno cannot be reached. */
    static const void *volatile relocated = (const void *)&relocated;
    long result = TF_SYSCALL(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if ((unsigned long)result < -4095UL)
        return result;
    if (relocated == &relocated)
        errno = (int)-result;
    return -1;
}

/* No system call has more than six arguments, and reading too many does no harm. */
TF_EXPORT long syscall(long number, ...)
{
    va_list rest;
    va_start(rest, number);
    long words[6];
    for (unsigned i = 0; i < 6; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    /* A TF_SYSCALL that is not raw would come back here. */
    if (TF_HAS_RAW_SYSCALL && !TF_ACQUIRE(is_constructed))
        return early_syscall(number, words);
    if (number == SYS_exit || number == SYS_exit_group)
        number = tf_raw_exit_prepare(number, (int)words[0]);
    return tf_next_syscall()(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
