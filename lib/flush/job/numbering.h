/* The numbers under which a rank's threads appear in all outputs.
 *
 * An image has them in the order of their first events, which is a race. So the workers of the main
 * thread's outermost OpenMP teams get their OpenMP thread numbers here, and all other threads of
 * the program follow them in the order of the image. */
#ifndef TF_FLUSH_JOB_NUMBERING_H
#define TF_FLUSH_JOB_NUMBERING_H

#include "flush/state/state.h"

/* Takes the locations by rising index. It sets their `number`, `id` and `team_slot`, sorts them by
 * number, and fills in tf_flush.by_index. */
void tf_number_locations(struct tf_flush *flush);

#endif
