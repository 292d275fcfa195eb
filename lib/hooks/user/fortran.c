/* The procedures of tracefit.f90, as gfortran and flang call them: with an underscore, and with
 * the length of each text after all other arguments. Wrappers in Fortran would be instrumented
 * along with the program, and show in its trace. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arch/compiler.h"
#include "settings/settings.h"
#include "tracefit.h"

/* A longer name is cut off. */
#define NAME_SIZE 1024

static size_t trimmed(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

static const char *terminated(char copy[NAME_SIZE], const char *name, size_t length)
{
    length = trimmed(name, length < NAME_SIZE ? length : NAME_SIZE - 1);
    memcpy(copy, name, length);
    copy[length] = '\0';
    return copy;
}

#define TAKES_NAME(function)                                                                       \
    TF_EXPORT void function##_(const char *name, size_t length)                                    \
    {                                                                                              \
        char copy[NAME_SIZE];                                                                      \
        function(terminated(copy, name, length));                                                  \
    }

TAKES_NAME(tracefit_begin)
TAKES_NAME(tracefit_end)
TAKES_NAME(tracefit_iteration)
TAKES_NAME(tracefit_marker)

#define COUNTER(procedure, type)                                                                   \
    TF_EXPORT void procedure(const char *name, const type *value, size_t length)                   \
    {                                                                                              \
        char copy[NAME_SIZE];                                                                      \
        tracefit_counter(terminated(copy, name, length), (double)*value);                          \
    }

COUNTER(tracefit_counter_double_, double)
COUNTER(tracefit_counter_float_, float)
COUNTER(tracefit_counter_int_, int)
COUNTER(tracefit_counter_int64_, int64_t)

TF_EXPORT void tracefit_set_level_(const int *level, int *before)
{
    int old = (int)tracefit_set_level((tracefit_level)*level);
    if (before)
        *before = old;
}

TF_EXPORT int tracefit_get_level_(void)
{
    return (int)tracefit_get_level();
}

TF_EXPORT void tracefit_rule_(const char *pattern, const char *keys, int *status,
                              size_t pattern_length, size_t keys_length)
{
    int saved = errno;
    char *pattern_copy = strndup(pattern, trimmed(pattern, pattern_length));
    char *keys_copy = strndup(keys, trimmed(keys, keys_length));
    int result = keys_copy ? tracefit_rule(pattern_copy, keys_copy) : -1;
    free(pattern_copy);
    free(keys_copy);
    if (status)
        *status = result;
    errno = saved;
}

TF_EXPORT void tracefit_snapshot_(char *directory, int *status, size_t length)
{
    char path[TF_PATH_SIZE];
    int result = tracefit_snapshot(path, sizeof path);
    if (directory) {
        memset(directory, ' ', length);
        memcpy(directory, path, strnlen(path, length));
    }
    if (status)
        *status = result;
}
