/* What /proc says of the whole process's memory and I/O. */
#ifndef TF_HOOKS_METRIC_USAGE_H
#define TF_HOOKS_METRIC_USAGE_H

#include <stdbool.h>
#include <stdint.h>

/* At start-up. */
void tf_usage_open(void);

/* In bytes, or 0 if it is not known. */
struct tf_memory_usage {
    uint64_t resident;
    uint64_t data; /* private and writable, whether touched or not */
};

struct tf_memory_usage tf_memory_usage(void);

/* By system calls since the start. Our own readings of /proc are left out. */
struct tf_io_usage {
    bool is_known;
    uint64_t read, written, calls;
};

struct tf_io_usage tf_io_usage(void);

#endif
