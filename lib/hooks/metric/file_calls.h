/* The functions through which programs use files, in the libraries of C, C++ and Fortran. */
#ifndef TF_HOOKS_METRIC_FILE_CALLS_H
#define TF_HOOKS_METRIC_FILE_CALLS_H

#include <stdint.h>

/* At start-up. */
void tf_file_calls_find(void);

/* What a user calls the one that starts at `function`, or null if it is none. */
const char *tf_file_call_at(uintptr_t function);

#endif
