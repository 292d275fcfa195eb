/* Preloaded, it makes each rank's CLOCK_MONOTONIC that of another host: SKEW is the seconds that it
 * is ahead, and also the parts per thousand that it runs fast. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    static int64_t skew;
    if (!real) {
        const char *text = getenv("SKEW");
        skew = text ? strtol(text, NULL, 10) : 0;
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int result = real(clock, time);
    if (result == 0 && clock == CLOCK_MONOTONIC) {
        int64_t ns = time->tv_sec * 1000000000 + time->tv_nsec;
        ns += skew * 1000000000 + skew * ns / 1000;
        *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}
