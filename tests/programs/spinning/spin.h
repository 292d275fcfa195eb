/* Burns CPU time in the calling function itself, so that samples have a known place. */
#ifndef SPIN_H
#define SPIN_H

#include <time.h>

static inline __attribute__((always_inline, no_instrument_function)) long thread_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static inline __attribute__((always_inline, no_instrument_function)) void spin(long milliseconds)
{
    for (long end = thread_cpu_us() + 1000 * milliseconds; thread_cpu_us() < end;)
        for (int i = 0; i < 200000; i++)
            __asm__ volatile("");
}

#define FUNCTION __attribute__((noinline))

/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

#endif
