/* One line on standard error that shows how far long work is, if that is a terminal. */
#ifndef TF_COMMON_PROGRESS_H
#define TF_COMMON_PROGRESS_H

#include <stdint.h>

void tf_progress_start(const char *work, uint64_t total);
/* Cheap enough to call for every item. */
void tf_progress_add(uint64_t done);
/* Call it before printing anything else. The line comes back if the work goes on. */
void tf_progress_clear(void);

#endif
