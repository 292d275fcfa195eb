/* What the library tells the user. Not for hooks: they count with tf_count_limit. */
#ifndef TF_RECORD_NOTES_H
#define TF_RECORD_NOTES_H

#include "arch/compiler.h"

/* Prints one line to standard error. */
TF_EXPORT __attribute__((format(printf, 1, 2))) void tf_say(const char *format, ...);

/* Keeps a warning for the summary, once for each text. The first rank also prints it at once. */
TF_EXPORT __attribute__((format(printf, 1, 2))) void tf_warn(const char *format, ...);

/* The rank that the launcher gave this process, known before MPI_Init; 0 without a launcher. */
unsigned tf_launcher_rank(void);

#endif
