/* Prints a process's replies for people. */
#ifndef TF_CTL_SHOW_H
#define TF_CTL_SHOW_H

#include "commands/ctl/client.h"

void tf_show_status(pid_t pid, const struct tf_reply *reply);

/* Looks the functions' names up in the program's files. */
void tf_show_backtrace(pid_t pid, const struct tf_reply *reply);

#endif
