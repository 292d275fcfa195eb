/* Finding and starting other programs. */
#ifndef TF_COMMON_PROCESS_H
#define TF_COMMON_PROCESS_H

#include <limits.h>
#include <stdbool.h>

/* Looks `name` up as a shell would. */
bool tf_find_program(const char *name, char path[PATH_MAX]);

/* What a command prints to either stream, to be freed; null if it cannot be started. */
char *tf_capture(char *const *command, int *status);

/* Becomes the command. Where that fails, says why and returns the status that a shell would. */
int tf_exec(char *const *command);

#endif
