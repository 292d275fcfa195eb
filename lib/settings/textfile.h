/* Reads a hand-written file however its editor saved it. */
#ifndef TF_SETTINGS_TEXTFILE_H
#define TF_SETTINGS_TEXTFILE_H

#include "settings/text.h"

#define TF_MAX_TEXT_FILE ((size_t)64 << 20)

/* The file's bytes, to be freed, or null. More than TF_MAX_TEXT_FILE are refused. */
char *tf_file_read(const char *path, size_t *size, struct tf_error error);

/* A string to be freed, or null: UTF-16 is turned into UTF-8, byte-order marks are gone, and every
 * line ends in '\n' alone. `name` is for the error. */
char *tf_text_clean(const char *bytes, size_t size, const char *name, struct tf_error error);

/* Both in one, for a file that every rank reads, and again at a reload: a pipe is refused. */
char *tf_text_load(const char *path, struct tf_error error);

#endif
