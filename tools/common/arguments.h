/* The command lines of the commands. */
#ifndef TF_COMMON_ARGUMENTS_H
#define TF_COMMON_ARGUMENTS_H

#include <stdbool.h>

#include "settings/ranges.h"

struct tf_flag {
    const char *name; /* such as "--output"; null ends the list */
    char letter;      /* or 0 */
    const char **value;
    bool *given; /* in place of `value` */
};

/* Reads flags and operands in any order, and moves the operands to argv[1] and on. Returns how many
 * there are, or -1 after saying what is wrong. */
int tf_read_flags(int argc, char **argv, const struct tf_flag *flags);
/* The same for exactly `count` operands, which `what` names. False after saying what is wrong. */
bool tf_read_arguments(int argc, char **argv, const struct tf_flag *flags, const char **operands,
                       int count, const char *what);

/* For cc and run: hands each flag to `take`, and returns the command after them, which `what`
 * names. Gives null once it, or `take`, has said what is wrong. */
char **tf_read_command(char **argv, bool (*take)(char ***cursor, void *self), void *self,
                       const char *what);
/* If `**cursor` is FLAG=VALUE, or FLAG with a word after it, returns the value and leaves the
 * cursor on the last word used. The value is empty if nothing follows FLAG, or another flag. */
const char *tf_flag_value(char ***cursor, const char *flag);

/* Reads the value of a flag, unless that is null. False after saying what is wrong. */
bool tf_read_time(const char *flag, const char *text, uint64_t *ns);
/* Reads the value of --ranks; null means all. False after saying what is wrong. */
bool tf_read_ranks(const char *text, struct tf_ranges *ranks);
/* Whether a trace of `count` ranks has all that are named. False after saying which it lacks. */
bool tf_ranks_exist(const struct tf_ranges *ranks, uint64_t count);

#endif
