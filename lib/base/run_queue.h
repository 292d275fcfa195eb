/* Run-queue wait: the time in which a thread was ready to run but had no CPU. */
#ifndef TF_BASE_RUN_QUEUE_H
#define TF_BASE_RUN_QUEUE_H

#include <stdint.h>

/* At start-up, on the program's first thread. Asking about that thread then opens no file. */
void tf_run_queue_init(void);

/* Since the thread began, or 0 if the kernel does not tell. A wait counts once it is over. */
struct tf_run_queue {
    uint64_t wait_ns;
    uint64_t turns; /* how often it got a CPU */
};

struct tf_run_queue tf_run_queue_of(uint32_t tid);

static inline uint64_t tf_run_queue_wait_ns(uint32_t tid)
{
    return tf_run_queue_of(tid).wait_ns;
}

#endif
