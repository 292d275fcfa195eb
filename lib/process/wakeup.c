#include "process/wakeup.h"

#include <linux/futex.h>
#include <time.h>

#include "base/system.h"

static uint32_t posted;

void tf_wakeup_post(void)
{
    if (!__atomic_exchange_n(&posted, 1, __ATOMIC_ACQ_REL))
        TF_SYSCALL(SYS_futex, &posted, FUTEX_WAKE_PRIVATE, 1);
}

bool tf_wakeup_wait(uint64_t deadline_ns)
{
    struct timespec time = {(time_t)(deadline_ns / 1000000000), (long)(deadline_ns % 1000000000)};
    TF_SYSCALL(SYS_futex, &posted, FUTEX_WAIT_BITSET_PRIVATE, 0,
               deadline_ns == UINT64_MAX ? NULL : &time, 0, FUTEX_BITSET_MATCH_ANY);
    return __atomic_exchange_n(&posted, 0, __ATOMIC_ACQ_REL);
}
