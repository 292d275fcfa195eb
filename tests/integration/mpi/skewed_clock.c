/* Preloaded under harness.interposing, it makes each rank's CLOCK_MONOTONIC that of another host:
 * SKEW is the seconds that it is ahead, and also the parts per thousand that it runs fast. The
 * process learns of it as of a time namespace, which would take privileges to make. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int open64(const char *path, int flags, ...)
{
    if (strcmp(path, "/proc/self/timens_offsets") == 0) {
        int file = memfd_create("offsets", MFD_CLOEXEC);
        dprintf(file, "monotonic %s 0\nboottime 0 0\n", getenv("SKEW"));
        lseek(file, 0, SEEK_SET);
        return file;
    }
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}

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
