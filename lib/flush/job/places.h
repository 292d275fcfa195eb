/* The function and the source line at an address of a stack, with the calls that were inlined
 * there. The ranks of a recovered job look each address up once. */
#ifndef TF_FLUSH_JOB_PLACES_H
#define TF_FLUSH_JOB_PLACES_H

#include "flush/state/state.h"

/* Its texts are never null, and last until the next call. */
struct tf_code_place {
    const char *name, *file;
    uint32_t line, defined; /* of the statement and of the function; 0 if unknown */
    uint32_t depth;         /* 1, and one more for each inlined call at the address */
    uint64_t start, size;   /* of the function that has the code; 0 if it has no symbol */
    bool is_stub;
};

/* `module` may be null, and `offset` is an address in its file. `depth` 0 is the function that has
 * the code, 1 the one inlined into it, and so on. */
struct tf_code_place tf_code_place_at(struct tf_flush *flush, const struct tf_module *module,
                                      uint64_t offset, uint32_t depth);

#endif
