/* Gives text a path, for parsers that load files. */
#ifndef TF_TESTS_SETTINGS_FILES_H
#define TF_TESTS_SETTINGS_FILES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The path holds these bytes until the next call. */
static inline const char *file_of_bytes(const void *bytes, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file >= 0)
        close(file);
    file = memfd_create("input", MFD_CLOEXEC);
    if (file < 0 || write(file, bytes, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

static inline const char *file_of(const char *text)
{
    return file_of_bytes(text, strlen(text));
}

#endif
