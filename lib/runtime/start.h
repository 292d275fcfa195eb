/* Starts the library: settings, output directory, buffer, hooks. */
#ifndef TF_RUNTIME_START_H
#define TF_RUNTIME_START_H

#include "arch/compiler.h"
#include "settings/settings.h"

/* Whether this process records. The first call decides; it is the library's constructor, except in
 * a process that merely inherited the preload of `tracefit run`. */
TF_EXPORT bool tf_start(void);

/* Valid once tf_start has returned true. */
TF_EXPORT const struct tf_settings *tf_settings(void);

#endif
