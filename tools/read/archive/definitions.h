/* Reads and checks the global definitions of an archive. */
#ifndef TF_ARCHIVE_DEFINITIONS_H
#define TF_ARCHIVE_DEFINITIONS_H

#include "read/archive/archive.h"

/* False if the library could not read them. */
bool tf_definitions_read(struct tf_archive *archive);
void tf_definitions_free(struct tf_archive *archive);

#endif
