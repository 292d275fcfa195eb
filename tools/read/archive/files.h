/* The files that an OTF2 archive consists of. */
#ifndef TF_ARCHIVE_FILES_H
#define TF_ARCHIVE_FILES_H

#include <stdbool.h>
#include <stdint.h>

/* The .otf2 file that `path` is or holds, to be freed. Gives null after saying why. */
char *tf_find_anchor(const char *path);

/* The path of another file of the archive, to be freed: `rest` is such as ".def" or "/0.evt". */
char *tf_beside_anchor(const char *anchor, const char *rest);

bool tf_has_file(const char *directory, const char *name);

/* 0 if there is no such file. */
uint64_t tf_file_size(const char *path);

/* Why a file of definitions, events or markers is not whole, or null. The library does not notice
 * where one ends, and goes on to decode whatever its memory holds. */
const char *tf_file_fault(const char *path);

/* Whether no such file of the archive in one of our output directories is cut short. */
bool tf_archive_files_are_whole(const char *directory);

#endif
