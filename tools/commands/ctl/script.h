/* Runs a rule's script, without a shell. */
#ifndef TF_CTL_SCRIPT_H
#define TF_CTL_SCRIPT_H

#include <stdint.h>

/* After `timeout_ns`, it and all that it has started are ended. Returns 0, or after saying what
 * happened, TF_SCRIPT_FAILED or TF_SCRIPT_TIMED_OUT. */
int tf_run_script(char *const *words, uint64_t timeout_ns);

#endif
