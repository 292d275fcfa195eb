/* Writes the image to a file, with system calls only and little stack: async-signal-safe, and safe
 * on the monitor thread. */
#ifndef TF_OUTPUT_SAVE_H
#define TF_OUTPUT_SAVE_H

#include "image/format.h"

/* Fields of the header that differ between the file and the live image. */
struct tf_ending {
    uint32_t state; /* enum tf_image_state */
    uint32_t signal;
    uint64_t time;
};

/* The current tick, or a later one if some thread's events have got ahead of it. */
uint64_t tf_time_after_events(void);

/* A file to write to. After an error, further writes do nothing. */
struct tf_sink {
    int file, error;
};

void tf_sink_put(struct tf_sink *sink, uint64_t offset, const void *bytes, uint64_t size);

/* `file` is empty, and no bin should be reused meanwhile: see tf_threads_hold. The header and the
 * profile go first and the file gets its full size last, so one that is cut off is of use and is
 * known to be truncated. Returns 0 or an errno. */
int tf_save_image(int file, const struct tf_ending *ending);

#endif
