/* One line on standard error that shows how far long work is, if that is a terminal. A thread of
 * its own draws it, once the command has run for a moment. So work that cannot count its steps
 * shows too, by its seconds. */
#ifndef TF_COMMON_PROGRESS_H
#define TF_COMMON_PROGRESS_H

#include <stdint.h>

/* Work may nest, and the innermost shows. `total` is 0 if that is not known. With a null `work`
 * nothing shows until it ends. */
void tf_progress_start(const char *work, uint64_t total);
void tf_progress_end(void);

/* Cheap enough to call for every item. */
void tf_progress_add(uint64_t done);
/* Call it before printing anything else. The line comes back when the work goes on. */
void tf_progress_clear(void);

#endif
