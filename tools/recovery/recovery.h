/* Writes the usual output from the images that a dead job or a snapshot left. It serves both
 * `tracefit recover` and `tracefit ctl snapshot`. */
#ifndef TF_RECOVERY_RECOVERY_H
#define TF_RECOVERY_RECOVERY_H

#include <stdbool.h>
#include <stddef.h>

struct tf_recovery {
    const char *const *directories; /* that hold images; the output goes into the first */
    size_t directory_count;
    bool quiet;         /* leave out the closing lines, but not warnings */
    bool remove_images; /* once the output is whole */
};

/* Returns the exit status. The reason for a failure has been printed. */
int tf_recover(const struct tf_recovery *recovery);

#endif
