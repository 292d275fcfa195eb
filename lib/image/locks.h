/* What the monitor thread has seen of threads that wait for locks. Each look stands for the time
 * since the one before, so all times are estimates. */
#ifndef TF_IMAGE_LOCKS_H
#define TF_IMAGE_LOCKS_H

#include "image/format.h"

#define TF_LOCK_DEPTH 6U
#define TF_MAX_CONTENTIONS 64U
#define TF_LOCK_SLICES 64U

/* X(identifier, name in the profile). */
#define TF_LOCK_KINDS(X)                                                                           \
    X(MUTEX, "mutex")                                                                              \
    X(RWLOCK, "rwlock")                                                                            \
    X(LIBC, "libc") /* one of its own, as in malloc, rand and stdio */                             \
    X(OPENMP, "openmp")

#define TF_ENUMERATOR(id, name) TF_LOCK_##id,
enum tf_lock_kind { TF_LOCK_KINDS(TF_ENUMERATOR) TF_LOCK_KIND_N };
#undef TF_ENUMERATOR

static inline const char *tf_lock_kind_name(unsigned kind)
{
#define TF_NAME(id, name) name,
    static const char *const names[] = {TF_LOCK_KINDS(TF_NAME)};
#undef TF_NAME
    return kind < TF_LOCK_KIND_N ? names[kind] : "?";
}

/* The regions of a thread's innermost functions, from the inside out, and then zeros. Those of the
 * system's libraries are left out. */
struct tf_lock_place {
    tf_ref functions[TF_LOCK_DEPTH];
};

/* The waits in one place, while the lock's holder was in one other place. */
struct tf_contention {
    tf_ref next;
    uint16_t kind;
    uint16_t is_brief; /* the lock changed hands during the look, so `holder` is empty */
    struct tf_lock_place waiter, holder;
    uint32_t sightings; /* of a waiting thread */
    uint32_t ended;     /* how many of the waits were seen to end */
    uint64_t wait_ns;   /* summed over the threads */
    uint64_t delay_ns;  /* the same, divided by the threads that were waiting or at work */
    uint64_t slices;    /* one bit for each slice of time in which it was seen */
};

/* All waits of a thread, but for OpenMP's locks: those are calls. */
struct tf_lock_waiter {
    tf_ref next;
    uint32_t thread; /* tf_thread.index */
    uint64_t wait_ns;
};

/* TF_SECTION_LOCKS. There is none until a wait is seen. */
struct tf_locks {
    tf_ref contentions, waiters;
    uint64_t slice; /* in ticks; the first begins at the clock's start */
};

#endif
