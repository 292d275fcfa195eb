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

TF_EXPORT void tracefit_begin_(const char *name, size_t length);
TF_EXPORT void tracefit_end_(const char *name, size_t length);
TF_EXPORT void tracefit_iteration_(const char *name, size_t length);
TF_EXPORT void tracefit_marker_(const char *name, size_t length);
TF_EXPORT void tracefit_counter_double_(const char *name, const double *value, size_t length);
TF_EXPORT void tracefit_counter_float_(const char *name, const float *value, size_t length);
TF_EXPORT void tracefit_counter_int_(const char *name, const int *value, size_t length);
TF_EXPORT void tracefit_counter_int64_(const char *name, const int64_t *value, size_t length);
TF_EXPORT void tracefit_set_level_(const int *level, int *before);
TF_EXPORT int tracefit_get_level_(void);
TF_EXPORT void tracefit_rule_(const char *pattern, const char *keys, int *status,
                              size_t pattern_length, size_t keys_length);
TF_EXPORT void tracefit_snapshot_(char *directory, int *status, size_t length);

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

void tracefit_begin_(const char *name, size_t length)
{
    char copy[NAME_SIZE];
    tracefit_begin(terminated(copy, name, length));
}

void tracefit_end_(const char *name, size_t length)
{
    char copy[NAME_SIZE];
    tracefit_end(terminated(copy, name, length));
}

void tracefit_iteration_(const char *name, size_t length)
{
    char copy[NAME_SIZE];
    tracefit_iteration(terminated(copy, name, length));
}

void tracefit_marker_(const char *name, size_t length)
{
    char copy[NAME_SIZE];
    tracefit_marker(terminated(copy, name, length));
}

void tracefit_counter_double_(const char *name, const double *value, size_t length)
{
    char copy[NAME_SIZE];
    tracefit_counter(terminated(copy, name, length), *value);
}

void tracefit_counter_float_(const char *name, const float *value, size_t length)
{
    tracefit_counter_double_(name, &(double){*value}, length);
}

void tracefit_counter_int_(const char *name, const int *value, size_t length)
{
    tracefit_counter_double_(name, &(double){*value}, length);
}

void tracefit_counter_int64_(const char *name, const int64_t *value, size_t length)
{
    tracefit_counter_double_(name, &(double){(double)*value}, length);
}

void tracefit_set_level_(const int *level, int *before)
{
    int old = (int)tracefit_set_level((tracefit_level)*level);
    if (before)
        *before = old;
}

int tracefit_get_level_(void)
{
    return (int)tracefit_get_level();
}

void tracefit_rule_(const char *pattern, const char *keys, int *status, size_t pattern_length,
                    size_t keys_length)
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

void tracefit_snapshot_(char *directory, int *status, size_t length)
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
