/* The driver of the flush: from an image to an output directory. This is all that the recorder
 * knows of the flush, which it loads as TF_FLUSH_LIBRARY once recording has stopped.
 *
 * The folders below it, each of which uses only those after it:
 *
 *   parts/        what a feature adds to the output; a hook has its own in hooks/NAME/flush.c
 *   json/         summary.json and profile.jsonl
 *   otf2/         the archive
 *   tree/         one call tree for each thread, with estimates and samples in it
 *   job/          what the ranks work out together: clocks, regions, paths, totals
 *   state/        what all steps share, and the interface of flush parts
 *   collective/   operations over all ranks
 *   containers/   a growing block, a heap and a hash table */
#ifndef TF_FLUSH_FLUSH_H
#define TF_FLUSH_FLUSH_H

#include "flush/state/request.h"

#define TF_FLUSH_LIBRARY "libtracefit-flush.so.0"

/* All ranks call it and get the same result. If that is false, one of them has said why, and the
 * directory holds nothing that looks like a complete archive. It never ends the process. */
__attribute__((visibility("default"))) bool tf_flush(const struct tf_flush_request *request);

/* Each image is mapped, and Linux allows a process 65,530 mappings. */
#define TF_MAX_RECOVERED_RANKS 60000U

/* The same from the image files of one job, with all ranks in this process. `paths` has one entry
 * for each rank, null for a missing one. The files are only read. `directory` exists and holds no
 * trace. */
bool tf_recover_images(const char *const *paths, uint32_t ranks, const char *directory, bool quiet,
                       void (*progress)(enum tf_flush_news news));

#endif
