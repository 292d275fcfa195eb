/* What the library tells the user. Not for hooks: they count with tf_count_limit. */
#ifndef TF_PROCESS_WARNINGS_H
#define TF_PROCESS_WARNINGS_H

#include <stdbool.h>

#include "arch/compiler.h"

/* Remembers which file standard error is. */
void tf_warnings_init(void);

/* False if the program has put a file of its own in its place. Nothing is printed then. */
bool tf_stderr_is_for_messages(void);

/* Prints one line to standard error. Async-signal-safe. */
void tf_say_text(const char *text);

/* The same with a format; not async-signal-safe. */
TF_EXPORT __attribute__((format(printf, 1, 2))) void tf_say(const char *format, ...);

/* Keeps a warning for the summary, once for each text. The first rank also prints it at once. */
TF_EXPORT __attribute__((format(printf, 1, 2))) void tf_warn(const char *format, ...);

/* Keeps it without printing it. False if it was there already. Async-signal-safe. */
bool tf_warn_in_summary(const char *text);

#endif
