#include "runtime/crash/exit_race.h"

#include "base/clock.h"
#include "base/system.h"
#include "process/self.h"
#include "record/claim.h"

/* Not for ever: the thread that waits may hold a lock that the flush needs. */
#define EXIT_TIMEOUT_NS (60 * TF_SECOND)

/* What a thread that has written the dump gets to end the process, before another may. */
#define HEAD_START_NS (3 * TF_SECOND)

static bool flush_claimed;
static long exiting_tid, dumping_tid;
static uint64_t head_start_end; /* 0 until the dump is written */

static bool claim(long *holder)
{
    long nobody = 0;
    return TF_SWAP_IF(*holder, nobody, TF_SYSCALL(SYS_gettid));
}

static bool is_another_thread(long tid)
{
    return tid && tid != TF_SYSCALL(SYS_gettid) && tf_is_traced_process();
}

bool tf_claim_flush(void)
{
    return !__atomic_exchange_n(&flush_claimed, true, __ATOMIC_ACQ_REL);
}

bool tf_flush_is_claimed(void)
{
    return TF_LOAD(flush_claimed);
}

bool tf_claim_exit(void)
{
    return claim(&exiting_tid);
}

bool tf_claim_final_dump(void)
{
    return claim(&dumping_tid);
}

void tf_final_dump_done(void)
{
    TF_RELEASE(head_start_end, tf_monotonic_ns() + HEAD_START_NS);
}

void tf_wait_for_exiting_thread(void)
{
    if (is_another_thread(TF_ACQUIRE(exiting_tid)))
        tf_sleep_until(tf_monotonic_ns() + EXIT_TIMEOUT_NS);
}

void tf_wait_for_dumping_thread(void)
{
    if (!is_another_thread(TF_ACQUIRE(dumping_tid)))
        return;
    while (!TF_ACQUIRE(head_start_end))
        tf_sleep_ns(10 * TF_MILLISECOND);
    tf_sleep_until(TF_ACQUIRE(head_start_end));
}
