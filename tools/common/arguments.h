/* Reads the command lines of the commands with getopt_long, under a few rules of our own:
 *
 * - A long flag may be in any letter case, and have '_' for '-', as a setting's name may.
 * - It may not be abbreviated, since a flag that is added later could break a script that did so.
 * - A word that looks like a flag is never a value: `--html --force` lacks a file.
 * - "-" and negative numbers do not look like flags.
 *
 * A process reads only one command line, since getopt_long's state is global. */
#ifndef TF_COMMON_ARGUMENTS_H
#define TF_COMMON_ARGUMENTS_H

#include <stdbool.h>

#include "settings/ranges.h"

/* How a flag with a `take` function gets its value. */
enum tf_flag_value {
    TF_VALUE_REQUIRED, /* --flag VALUE or --flag=VALUE; "" if it is missing, for `take` to refuse */
    TF_VALUE_NONE,     /* always null */
    TF_VALUE_ATTACHED, /* --flag=VALUE, or else null */
    TF_VALUE_SWITCH,   /* the same, and it takes a yes or no that follows it */
};

/* It has one of `value`, `given` and `take`. */
struct tf_flag {
    const char *name;   /* such as "--output", in lower case; null ends the list */
    char letter;        /* of a short form that has a value, or 0 */
    const char **value; /* which is required, and may be given only once */
    bool *given;        /* for a flag without a value */
    /* Called with `self` each time the flag is given. False after saying what is wrong. */
    bool (*take)(void *self, const char *value);
    void *self;
    enum tf_flag_value takes;
};

/* Reads flags and operands in any order, and moves the operands to argv[1] and on. Returns how many
 * there are, or -1 after saying what is wrong. */
int tf_read_flags(int argc, char **argv, const struct tf_flag *flags);
/* The same for exactly `count` operands, which `what` names. False after saying what is wrong. */
bool tf_read_arguments(int argc, char **argv, const struct tf_flag *flags, const char **operands,
                       int count, const char *what);

/* For cc and run: reads flags up to the first operand or "--", and returns the command that starts
 * there, which `what` names. Gives null after saying what is wrong. If `unknown` is not null, it
 * is what says so of an unknown flag. */
char **tf_read_command(int argc, char **argv, const struct tf_flag *flags, const char *what,
                       void (*unknown)(const char *word));

/* Reads the value of a flag, unless that is null. False after saying what is wrong. */
bool tf_read_time(const char *flag, const char *text, uint64_t *ns);
/* Reads the value of --ranks; null means all. False after saying what is wrong. */
bool tf_read_ranks(const char *text, struct tf_ranges *ranks);
/* Whether a trace of `count` ranks has all that are named. False after saying which it lacks. */
bool tf_ranks_exist(const struct tf_ranges *ranks, uint64_t count);

#endif
