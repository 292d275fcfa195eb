/* Where the image goes: into the output directory, or the first other place that takes it.
 * All but tf_refuge_prepare is signal-safe, for one thread at a time. */
#ifndef TF_RUNTIME_REFUGE_H
#define TF_RUNTIME_REFUGE_H

#include <stdbool.h>

#include "services/save.h"

/* Notes the other places, before the program can change its directory or environment. */
void tf_refuge_prepare(void);

/* Replaces the image that was saved before, if any. If no place takes it all and this is the `last`
 * chance, a truncated one stays. */
void tf_refuge_save(const struct tf_ending *ending, bool last);

bool tf_refuge_has_image(void);

/* Says that `event` happened and how to recover, unless another rank has; or why there is no
 * image. */
void tf_refuge_announce(const char *event);

void tf_refuge_discard(void);

#endif
