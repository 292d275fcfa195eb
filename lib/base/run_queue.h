/* Run-queue wait: the time in which a thread was ready to run but had no CPU. */
#ifndef TF_BASE_RUN_QUEUE_H
#define TF_BASE_RUN_QUEUE_H

#include <stdint.h>

/* At start-up, on the program's first thread. Asking about that thread then opens no file. */
void tf_run_queue_init(void);

/* Since the thread began, or 0 if the kernel does not tell. */
uint64_t tf_run_queue_wait_ns(uint32_t tid);

#endif
