/* The detail level: how much a thread records. */
#ifndef TF_RECORD_DETAIL_H
#define TF_RECORD_DETAIL_H

#include "record/thread.h"

void tf_detail_init(enum tf_detail base);

/* Brings the thread's thresholds in line with tf_process. `local` is open. */
void tf_detail_refresh(struct tf_local *local);

/* Turns recording off for the whole process, or back to its level. */
TF_EXPORT void tf_detail_pause(bool paused);

#endif
