/* The reference pages and the shell completion, written from the tables of commands and settings
 * so that they cannot drift from the tool. */
#ifndef TF_CLI_MANUAL_H
#define TF_CLI_MANUAL_H

#include "common/command.h"

/* What `tracefit NAME --help` prints. */
void tf_print_help(const struct tf_command *command);

/* Prints "man", "bash" or "markdown" (the table of settings). Returns the exit status. */
int tf_print_manual(const char *kind);

#endif
