/* A lock for short work in hooks and on the monitor thread, where pthread's cannot be used. */
#ifndef TF_BASE_LOCK_H
#define TF_BASE_LOCK_H

#include "base/system.h"

struct tf_lock {
    const void *owner;
};

/* `owner` is any address that only the caller uses. It gives up after some seconds: the holder
 * may be stuck in a signal handler that waits for the caller, and a tracer must not hang. */
static inline bool tf_lock(struct tf_lock *lock, const void *owner)
{
    unsigned rounds = 0;
    do {
        const void *nobody = 0;
        if (!TF_LOAD(lock->owner) && TF_SWAP_IF(lock->owner, nobody, owner))
            return true;
    } while (tf_wait_a_little(&rounds));
    return false;
}

static inline void tf_unlock(struct tf_lock *lock)
{
    TF_RELEASE(lock->owner, (const void *)0);
}

#endif
