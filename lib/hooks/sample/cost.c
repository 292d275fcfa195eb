#include "hooks/sample/cost.h"

#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mask.h"
#include "base/sorted.h"
#include "hooks/sample/period.h"
#include "monitor/stacks/timer.h"
#include "process/self.h"

#define SIGNALS 15U
#define PERIOD_NS 100000U
#define TIMEOUT_NS (4 * SIGNALS * PERIOD_NS)
/* No signal takes less. */
#define SHORTEST_NS 500U

/* The handler's cost is taken over this many samples. The first are dearer, as nothing is cached.
 */
#define COST_SAMPLES 1024U
#define FIRST_HANDLER_NS 4000U
/* One that took longer was most likely preempted. */
#define LONGEST_HANDLER_NS 200000U

uint64_t tf_signal_ns;
static uint64_t handler_ticks, handler_count;

/* A loop that only reads the clock sees each signal as a gap. */
static unsigned time_interrupts(uint64_t gaps[SIGNALS])
{
    unsigned count = 0;
    uint64_t start = tf_monotonic_ns();
    for (uint64_t last = start; count < SIGNALS && last - start < TIMEOUT_NS;) {
        uint64_t now = tf_monotonic_ns();
        if (now - last >= SHORTEST_NS)
            gaps[count++] = now - last;
        last = now;
    }
    return count;
}

/* A POSIX timer's signals come with the kernel's tick, which would have interrupted anyway. */
static unsigned time_signals(uint64_t gaps[SIGNALS], int signal)
{
    long process = TF_SYSCALL(SYS_getpid), thread = tf_tid();
    for (unsigned i = 0; i < SIGNALS; i++) {
        uint64_t start = tf_monotonic_ns();
        TF_SYSCALL(SYS_tgkill, process, thread, signal);
        gaps[i] = tf_monotonic_ns() - start;
    }
    return SIGNALS;
}

static int by_length(const void *a, const void *b)
{
    return tf_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

void tf_signal_measure(int signal)
{
    uint64_t gaps[SIGNALS], mask = tf_mask(SIG_UNBLOCK, TF_SIGNAL_BIT(signal));
    struct tf_timer timer = tf_timer_start(tf_tid(), signal, PERIOD_NS);
    unsigned count = timer.kind == TF_TIMER_PERF ? time_interrupts(gaps) : 0;
    tf_timer_stop(&timer);
    if (count < SIGNALS / 2)
        count = time_signals(gaps, signal);
    tf_mask(SIG_SETMASK, mask);
    qsort(gaps, count, sizeof *gaps, by_length);
    tf_signal_ns = gaps[count / 2];
}

void tf_sample_cost_add(uint64_t ticks)
{
    TF_FETCH_ADD(handler_ticks, MIN(ticks, tf_ns_to_ticks(LONGEST_HANDLER_NS)));
    TF_FETCH_ADD(handler_count, 1);
}

uint64_t tf_affordable_period_ns(void)
{
    static uint64_t handler_ns = FIRST_HANDLER_NS;
    if (TF_LOAD(handler_count) >= COST_SAMPLES)
        handler_ns = tf_ticks_to_ns(__atomic_exchange_n(&handler_ticks, 0, __ATOMIC_RELAXED)) /
                     __atomic_exchange_n(&handler_count, 0, __ATOMIC_RELAXED);
    return tf_auto_period_ns(tf_settings()->overhead, (double)(tf_signal_ns + handler_ns));
}
