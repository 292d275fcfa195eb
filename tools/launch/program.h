/* What the dynamic loader will make of a program file. */
#ifndef TF_LAUNCH_PROGRAM_H
#define TF_LAUNCH_PROGRAM_H

#include "common/words.h"

enum tf_program_kind {
    TF_PROGRAM_OTHER,   /* a script, or unreadable */
    TF_PROGRAM_FOREIGN, /* for another kind of CPU, or 32-bit */
    TF_PROGRAM_STATIC,
    TF_PROGRAM_DYNAMIC, /* a shared library too */
};

/* Adds the paths of all libraries that it loads at start-up, in the loader's order; the bare name
 * for one that is not found. None of the program's code is run. */
enum tf_program_kind tf_program_inspect(const char *path, struct tf_words *libraries);

/* Whether its own symbol table defines `name`. A stripped program defines nothing. */
bool tf_program_defines(const char *path, const char *name);

/* Whether it gains rights when started. The loader then ignores LD_PRELOAD. */
bool tf_program_is_privileged(const char *path);

#endif
