/* A sled's branch reaches 2 GiB. Code that is further from our hooks goes through a page of jumps
 * that is mapped near it. */
#ifndef TF_ARCH_X86_64_PATCH_STUBS_H
#define TF_ARCH_X86_64_PATCH_STUBS_H

#include <stdbool.h>
#include <stdint.h>

struct tf_stubs {
    uintptr_t enter, leave, tail, conditional_tail;
};

/* Finds branch targets that lead from code between `low` and `high` to `hooks`, which are the same
 * in each call. One caller at a time. */
bool tf_stubs_near(uintptr_t low, uintptr_t high, const struct tf_stubs *hooks,
                   struct tf_stubs *stubs);

#endif
