/* The command lines of the commands that read a trace. */
#ifndef TF_BASE_ARGUMENTS_H
#define TF_BASE_ARGUMENTS_H

#include <stdbool.h>

#include "settings/ranges.h"

struct tf_option {
    const char *name; /* without the dashes; null ends the list */
    char letter;      /* or 0 */
    const char **value;
    bool *flag; /* in place of `value` */
};

/* Reads options and exactly `count` traces, in any order. False after saying what is wrong. */
bool tf_read_arguments(int argc, char **argv, const struct tf_option *options, const char **traces,
                       int count);

/* Reads the value of --ranks; null means all. False after saying what is wrong. */
bool tf_read_ranks(const char *text, struct tf_ranges *ranks);
/* Whether a trace of `count` ranks has all that are named. False after saying which it lacks. */
bool tf_ranks_exist(const struct tf_ranges *ranks, uint64_t count);

#endif
