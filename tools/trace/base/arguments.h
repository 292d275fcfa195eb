/* The command lines of the commands that read a trace. */
#ifndef TF_TRACE_ARGUMENTS_H
#define TF_TRACE_ARGUMENTS_H

#include <stdbool.h>

struct tf_option {
    const char *name; /* without the dashes; null ends the list */
    char letter;      /* or 0 */
    const char **value;
    bool *flag; /* in place of `value` */
};

/* Reads options and exactly `count` traces, in any order. False after saying what is wrong. */
bool tf_read_arguments(int argc, char **argv, const struct tf_option *options, const char **traces,
                       int count);

#endif
