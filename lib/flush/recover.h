/* From the image files of one job to an output directory, with all ranks in this process. */
#ifndef TF_FLUSH_RECOVER_H
#define TF_FLUSH_RECOVER_H

#include <stdbool.h>
#include <stdint.h>

/* Each image is mapped, and Linux allows a process 65,530 mappings. */
#define TF_MAX_RECOVERED_RANKS 60000U

/* `paths` has one entry for each rank, null for a missing one. The files are only read. `directory`
 * exists and holds no trace. If the result is false, the reason has been printed. */
bool tf_recover_images(const char *const *paths, uint32_t ranks, const char *directory, bool quiet);

#endif
