/* The clock: the TSC where it is invariant, else CLOCK_MONOTONIC. A tick is 16 TSC cycles or 4 ns.
 * That is less than an event costs, and keeps records small. */
#ifndef TF_BASE_CLOCK_H
#define TF_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "cpu.h"

#define TF_MILLISECOND UINT64_C(1000000) /* in nanoseconds */
#define TF_SECOND (1000 * TF_MILLISECOND)

struct tf_clock_state {
    bool tsc;
    uint64_t tick_ps; /* picoseconds; good to 0.1 % from the start, for thresholds */
};

extern TF_EXPORT struct tf_clock_state tf_clock;

TF_EXPORT uint64_t tf_monotonic_ns(void);

/* Until tf_monotonic_ns has reached `deadline`, whatever signals come. Async-signal-safe. */
void tf_sleep_until(uint64_t deadline);

#ifdef TF_FAKE_CLOCK
/* Unit tests set the time themselves: for each thread, or for all if the second is not 0. */
extern _Thread_local uint64_t tf_fake_ticks;
extern uint64_t tf_shared_fake_ticks;
#endif

/* For the fast path, which does not test which clock is in use: only if tf_clock_is_fast(). */
TF_INLINE uint64_t tf_fast_ticks(void)
{
#ifdef TF_FAKE_CLOCK
    return __atomic_load_n(&tf_shared_fake_ticks, __ATOMIC_SEQ_CST) ?: tf_fake_ticks;
#else
    return TF_HAS_TSC ? tf_tsc_ticks() : tf_monotonic_ns() >> 2;
#endif
}

TF_INLINE bool tf_clock_is_fast(void)
{
    return !TF_HAS_TSC || tf_clock.tsc;
}

TF_INLINE uint64_t tf_ticks(void)
{
    return TF_LIKELY(tf_clock_is_fast()) ? tf_fast_ticks() : tf_monotonic_ns() >> 2;
}

/* Neither overflows for up to 200 days. */
static inline uint64_t tf_ticks_to_ns(uint64_t ticks)
{
    return ticks * TF_LOAD(tf_clock.tick_ps) / 1000;
}

static inline uint64_t tf_ns_to_ticks(uint64_t ns)
{
    return ns * 1000 / TF_LOAD(tf_clock.tick_ps);
}

#endif
