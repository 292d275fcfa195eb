/* A call on its way to the libgomp that is traced. */
#ifndef TF_HOOKS_OPENMP_GOMP_CALL_H
#define TF_HOOKS_OPENMP_GOMP_CALL_H

#include "hooks/openmp/constructs.h"
#include "hooks/openmp/gomp/binding.h"

struct tf_gomp_call {
    enum tf_gomp_id id;
    enum tf_construct kind;
    const void *site; /* as a return address; or null */
    uintptr_t arguments[TF_GOMP_MAX_ARGUMENTS];
};

/* Records what the call means, passes it on and returns its result. `self` has room for one more
 * construct. */
typedef uintptr_t tf_gomp_handler(struct tf_omp_thread *self, struct tf_gomp_call *call);

/* A function ignores the arguments that it does not have. */
static inline uintptr_t tf_gomp_invoke(const struct tf_gomp_call *call)
{
    typedef uintptr_t word;
    const word *a = call->arguments;
    return ((word (*)(word, word, word, word, word, word, word, word, word, word,
                      word))tf_gomp_traced->functions[call->id])(a[0], a[1], a[2], a[3], a[4], a[5],
                                                                 a[6], a[7], a[8], a[9], a[10]);
}

/* Ends the construct that was begun at this depth, and any that are still open in it. */
static inline void tf_gomp_end_at(struct tf_omp_thread *self, uint32_t depth)
{
    if (depth <= self->depth)
        tf_omp_end_at(self, depth);
}

/* Passes the call on inside a construct. */
static inline uintptr_t tf_gomp_invoke_in(struct tf_omp_thread *self, enum tf_construct kind,
                                          const struct tf_gomp_call *call)
{
    if (tf_omp_follows_worksharing(kind))
        tf_omp_end_worksharing(self);
    tf_omp_begin(self, kind, call->site);
    uint32_t depth = self->depth;
    uintptr_t result = tf_gomp_invoke(call);
    tf_gomp_end_at(self, depth);
    return result;
}

#endif
