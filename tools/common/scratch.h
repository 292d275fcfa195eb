/* Nameless files under TMPDIR, for what grows with the number of events. A failure ends the tool
 * with a message. */
#ifndef TF_COMMON_SCRATCH_H
#define TF_COMMON_SCRATCH_H

#include <stddef.h>
#include <stdint.h>

int tf_scratch_open(void);
void tf_scratch_write(int file, const void *data, size_t size, uint64_t offset);
/* What was never written reads as zeros. */
void tf_scratch_read(int file, void *data, size_t size, uint64_t offset);

#endif
