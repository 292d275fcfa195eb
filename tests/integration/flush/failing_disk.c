/* A preloaded library under which the disk is full from the FAIL_AT-th operation on, or for that
 * one alone with FAIL_ONCE. Only operations on a flush's unfinished files count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool fails(const char *path)
{
    static long operations;
    const char *at = getenv("FAIL_AT");
    if (!at || !strstr(path, "/incomplete"))
        return false;
    long after = ++operations - strtol(at, NULL, 10);
    if (after < 0 || (after > 0 && getenv("FAIL_ONCE")))
        return false;
    errno = ENOSPC;
    return true;
}

static bool file_fails(FILE *file)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(file));
    return readlink(link, path, sizeof path - 1) > 0 && fails(path);
}

FILE *fopen(const char *path, const char *mode)
{
    return fails(path) ? NULL : REAL(fopen)(path, mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    return fails(path) ? NULL : REAL(fopen64)(path, mode);
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file)
{
    return size && count && file_fails(file) ? 0 : REAL(fwrite)(data, size, count, file);
}

int fclose(FILE *file)
{
    bool failing = file_fails(file);
    int result = REAL(fclose)(file);
    if (failing)
        errno = ENOSPC;
    return failing ? EOF : result;
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && fails(path) ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return fails(from) ? -1 : REAL(rename)(from, to);
}
