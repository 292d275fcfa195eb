/* What a thread notes of its OpenMP locks, so that the monitor thread can tell who holds the one
 * that another waits for. Only its owner writes it. */
#ifndef TF_RECORD_CORE_LOCKS_H
#define TF_RECORD_CORE_LOCKS_H

#include <stdbool.h>
#include <stdint.h>

#define TF_LOCK_SLOT_BITS 2U

struct tf_taken_lock {
    uintptr_t address;
    uint64_t since; /* in ticks; 0 if it is known to be given back */
};

struct tf_lock_notes {
    uintptr_t awaited;                                   /* by its latest wait */
    struct tf_taken_lock taken[1U << TF_LOCK_SLOT_BITS]; /* the latest for each slot */
    bool of_libgomp; /* which does not tell when one is given back; but its word is 0 then */
};

static inline unsigned tf_lock_slot(uintptr_t address)
{
    return (unsigned)(address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TF_LOCK_SLOT_BITS));
}

#endif
