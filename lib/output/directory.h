/* The output directory: named and tried at the start, but made only when it is needed. */
#ifndef TF_OUTPUT_DIRECTORY_H
#define TF_OUTPUT_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>

/* Settles the absolute path: `requested`, or if that is empty a name made of `program` and the
 * time. Tests whether it could be written, and leaves nothing behind; in a job, only rank 0 tests.
 * False with one line in `error`. */
bool tf_output_prepare(const char *requested, const char *program, char *error, size_t error_size);

/* The rest is async-signal-safe. */

const char *tf_output_path(void);

/* What the launcher said at start-up: the first rank names the job's directory. */
bool tf_is_first_rank(void);

/* Makes the directory, or its first numbered sibling that holds nothing, and claims it with a
 * marker file. Later calls make it again if it is gone. Returns 0 or an errno. */
int tf_output_claim(void);

/* For a rank that is told to end before it has joined its job: whether the reason is that rank 0
 * found the directory bad. If not, the directory is claimed. */
bool tf_output_was_refused(void);

/* Uses the directory that another rank has claimed. */
void tf_output_share(const char *path);

/* Removes the marker, once the directory holds something. True for the first rank that does. */
bool tf_output_release(void);

/* Whether the directory holds anything. */
bool tf_output_is_taken(void);

/* Makes every directory that has a slash after it in `directory`, which is changed meanwhile. */
void tf_make_parents(char *directory);

#endif
