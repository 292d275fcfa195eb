/* Keeps the calling thread's notes of record/core/locks.h. */
#ifndef TF_HOOKS_OPENMP_LOCKS_H
#define TF_HOOKS_OPENMP_LOCKS_H

#include "record/core/thread.h"

static inline void tf_omp_lock_awaited(uintptr_t address, bool of_libgomp)
{
    struct tf_thread_state *state = tf_self;
    if (!state->owned)
        return;
    TF_STORE(state->locks.awaited, address);
    TF_STORE(state->locks.of_libgomp, of_libgomp);
}

static inline void tf_omp_lock_note(uintptr_t address, bool is_held)
{
    struct tf_thread_state *state = tf_self;
    struct tf_taken_lock *taken = &state->locks.taken[tf_lock_slot(address)];
    if (!state->owned || (!is_held && taken->address != address))
        return;
    TF_STORE(taken->address, address);
    TF_STORE(taken->since, is_held ? state->stored.now : 0);
}

#endif
