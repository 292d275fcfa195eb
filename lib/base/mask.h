/* The calling thread's signal mask, by system call: async-signal-safe, and safe in hooks. */
#ifndef TF_BASE_MASK_H
#define TF_BASE_MASK_H

#include <signal.h>

#include "base/system.h"

#define TF_SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))
#define TF_ALL_SIGNALS UINT64_MAX
#define TF_WRITE_SIGNALS (TF_SIGNAL_BIT(SIGPIPE) | TF_SIGNAL_BIT(SIGXFSZ))

/* `how` is SIG_BLOCK, SIG_UNBLOCK or SIG_SETMASK. Returns the mask as it was. */
static inline uint64_t tf_mask(int how, uint64_t signals)
{
    uint64_t before = 0;
    TF_SYSCALL(SYS_rt_sigprocmask, how, &signals, &before, sizeof signals);
    return before;
}

/* A write of ours to a closed pipe, or past the file size limit, must just fail. Between these two
 * calls it does, and the program never learns of the signal. */
struct tf_write_signals {
    uint64_t mask, pending;
};

static inline struct tf_write_signals tf_block_write_signals(void)
{
    struct tf_write_signals blocked = {tf_mask(SIG_BLOCK, TF_WRITE_SIGNALS), 0};
    TF_SYSCALL(SYS_rt_sigpending, &blocked.pending, sizeof blocked.pending);
    return blocked;
}

static inline void tf_unblock_write_signals(struct tf_write_signals blocked)
{
    uint64_t ours = TF_WRITE_SIGNALS & ~blocked.pending;
    struct timespec no_time = {0, 0};
    while (TF_SYSCALL(SYS_rt_sigtimedwait, &ours, 0, &no_time, sizeof ours) > 0) {
    }
    tf_mask(SIG_SETMASK, blocked.mask);
}

#endif
