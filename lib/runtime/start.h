/* Starts the library: settings, output directory, buffer, hooks. */
#ifndef TF_RUNTIME_START_H
#define TF_RUNTIME_START_H

#include "process/self.h"

/* Whether this process records. The first call decides; it is the library's constructor, except in
 * a process that merely inherited the preload of `tracefit run`. Keeps errno. */
TF_EXPORT bool tf_start(void);

#endif
