/* Attributes and atomics, spelled once. */
#ifndef TF_ARCH_COMPILER_H
#define TF_ARCH_COMPILER_H

#include <stdint.h>

#define TF_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TF_INLINE static inline __attribute__((always_inline))

/* Exported: the API, the hooks, and the tf_ names that the MPI libraries need. */
#define TF_EXPORT __attribute__((visibility("default")))
/* On data that only its own library uses: it is then addressed without the GOT. */
#define TF_HIDDEN __attribute__((visibility("hidden")))

/* The address of the calling function's return address: where its frame begins. */
#define TF_FRAME_ADDRESS() ((uintptr_t)__builtin_dwarf_cfa() - sizeof(void *))

#define TF_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define TF_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define TF_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define TF_RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define TF_FETCH_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define TF_SWAP_IF(place, expected, value)                                                         \
    __atomic_compare_exchange_n(&(place), &(expected), value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* Keeps the order of stores as a signal handler, or the reader of a killed process, sees them. */
#define TF_IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* `value` is not 0. */
TF_INLINE unsigned tf_log2(uint64_t value)
{
    return 63U ^ (unsigned)__builtin_clzll(value);
}

#endif
