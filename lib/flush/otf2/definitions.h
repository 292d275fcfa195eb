/* Writes the archive's global definitions, markers and properties, from rank 0.
 *
 * Readers expect all strings first. So the definitions are gone through twice: once to collect the
 * strings that they mention, and once to write. */
#ifndef TF_FLUSH_OTF2_DEFINITIONS_H
#define TF_FLUSH_OTF2_DEFINITIONS_H

#include "flush/otf2/archive.h"

/* Collective. */
void tf_definitions_write(struct tf_flush *flush);

#endif
