/* The address ranges of the functions that the filter excludes, for hooks to look up.
 * loader/exclusions.c finds them. */
#ifndef TF_PROCESS_EXCLUDED_H
#define TF_PROCESS_EXCLUDED_H

#include "process/module.h"

struct tf_excluded {
    struct tf_excluded *next;
    const struct tf_loaded *module;
    uintptr_t bias; /* the module's when they were added: it may come back at another place */
    size_t count;
    struct {
        uintptr_t low, high;
    } list[]; /* by address */
};

/* Keeps `ranges` for good. They apply until another module takes the addresses of `module`. */
void tf_excluded_add(const struct tf_loaded *module, struct tf_excluded *ranges);

/* Safe in a hook. */
bool tf_is_excluded(uintptr_t address);

#endif
