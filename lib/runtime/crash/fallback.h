/* The file of the crash dump: in the output directory, or else in the first fallback directory that
 * takes it. All but tf_fallback_prepare is async-signal-safe, for one thread at a time. */
#ifndef TF_RUNTIME_CRASH_FALLBACK_H
#define TF_RUNTIME_CRASH_FALLBACK_H

#include <stdbool.h>

#include "output/save.h"

/* Notes the fallback directories, before the program changes its directory or environment. */
void tf_fallback_prepare(void);

/* Replaces the image that was saved before, if any. If no directory takes it all and this is the
 * `last` chance, a truncated one stays. */
void tf_fallback_save(const struct tf_ending *ending, bool last);

bool tf_fallback_has_image(void);

/* Says what happened, as for tf_dump_final, and how to recover, unless another rank has; or why
 * there is no image. */
void tf_fallback_announce(const char *cause, int signal);

void tf_fallback_discard(void);

#endif
