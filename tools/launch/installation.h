/* Where tracefit's other files are. They are found from the tool's own place, so that a build tree
 * works and an installation can be moved. */
#ifndef TF_LAUNCH_INSTALLATION_H
#define TF_LAUNCH_INSTALLATION_H

#include <limits.h>
#include <stdbool.h>

#include "common/words.h"

const char *tf_library_directory(void);

/* Those of tracefit.h and of the Fortran module. */
const struct tf_words *tf_include_directories(void);

/* Whether the dynamic loader looks in the library directory by itself. */
bool tf_libraries_are_system(void);

/* Sets `path` to the library file `name`, and tells whether it is there. */
bool tf_find_library(const char *name, char path[PATH_MAX]);

#endif
