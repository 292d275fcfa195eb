/* Says why a trace is empty, or lacks the work of programs that this one started. */
#ifndef TF_RUNTIME_SILENCE_H
#define TF_RUNTIME_SILENCE_H

#include <stdbool.h>

void tf_silence_init(void);

/* The rest is signal-safe. */

/* For a process that ends now and has recorded nothing. */
void tf_explain_silence(void);

/* Whether all that was recorded is samples of less than a second. In a process that starts the real
 * program they are those of a wrapper, and must not take the place of its trace. */
bool tf_only_briefly_sampled(void);

/* A warning if samples were taken here but child processes did most of the work; else null. */
const char *tf_unsampled_children(void);

#endif
