/* Time off the CPU. A signal would end a sleep early, so the monitor thread looks from outside.
 *
 * The kernel's clocks tell how long a thread has been blocked since it was last found so. That time
 * is charged to the place where it is found next. */
#ifndef TF_HOOKS_SAMPLE_OFF_CPU_H
#define TF_HOOKS_SAMPLE_OFF_CPU_H

#include "hooks/sample/sample.h"

/* What the monitor thread remembers of a thread. It starts as zeros. */
struct tf_off_cpu {
    int tid;
    uint64_t start_ns, time_ns, cpu_ns; /* when it was first and last looked at */
    uint64_t wait_ns, unreported_ns;    /* run-queue wait: all, and what its samples lack */
    int64_t owed_ns;                    /* blocked time that is yet to be charged */
    const struct tf_thread_state *thread;
    enum { TF_NOT_BLOCKED, TF_BLOCKED, TF_BLOCKED_IDLE } state; /* at the last look */
    tf_ref how;
    struct tf_stack stack;
};

/* Takes one look at a thread. True if it has both run and been blocked since the last, so that it
 * is worth looking again soon. */
bool tf_off_cpu_look(struct tf_off_cpu *watch, struct tf_samples *samples, int tid);

#endif
