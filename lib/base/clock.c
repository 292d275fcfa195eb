#include "base/clock.h"

#include <time.h>

#include "base/system.h"

#ifdef TF_FAKE_CLOCK
_Thread_local uint64_t tf_fake_ticks;
uint64_t tf_shared_fake_ticks;
struct tf_clock_state tf_clock = {true, 1000};
#else
struct tf_clock_state tf_clock = {false, 4000};
#endif

/* The one libc call that hooks make: it only forwards to the vDSO, which like all kernel code uses
 * general registers alone. */
uint64_t tf_monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void tf_sleep_until(uint64_t deadline)
{
    for (uint64_t now; (now = tf_monotonic_ns()) < deadline;)
        tf_sleep_ns(deadline - now);
}
