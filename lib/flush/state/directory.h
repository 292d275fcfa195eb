/* The output directory. Everything is written into a folder inside it, and moved into place only
 * when it is whole, so that half an archive is never taken for one. */
#ifndef TF_FLUSH_STATE_DIRECTORY_H
#define TF_FLUSH_STATE_DIRECTORY_H

#include <limits.h>
#include <stdio.h>

#include "flush/state/state.h"

#define TF_ARCHIVE_NAME "traces"
#define TF_SUMMARY_FILE "summary.json"
#define TF_PROFILE_FILE "profile.jsonl"
#define TF_FILTER_FILE "suggested.filter"
#define TF_GCC_FLAGS_FILE "suggested-gcc.flags" /* the one file that may be missing */

/* Where the file `name` is written. After false or null, the flush has failed. */
bool tf_staging_path(struct tf_flush *flush, const char *name, char path[PATH_MAX]);
FILE *tf_staging_open(struct tf_flush *flush, const char *name);
void tf_staging_close(struct tf_flush *flush, FILE *file);

/* Both work on rank 0 only. An earlier trace in the directory is left alone, and is an error. */
void tf_staging_create(struct tf_flush *flush);
void tf_staging_commit(struct tf_flush *flush);

/* After a failure: gives the disk space back, which the image may need. */
void tf_staging_remove(struct tf_flush *flush);

/* Removes the files of a trace from `directory`, and nothing else. */
void tf_remove_trace(const char *directory);

#endif
