/* This process as a traced one: its settings, and what it has recorded. Async-signal-safe. */
#ifndef TF_PROCESS_SELF_H
#define TF_PROCESS_SELF_H

#include "arch/compiler.h"
#include "settings/settings.h"

/* Start-up fills them in, and nothing changes them afterwards. */
extern TF_HIDDEN struct tf_settings tf_loaded_settings;

/* Valid once the process records. */
TF_EXPORT const struct tf_settings *tf_settings(void);

/* Whether this is the process that records, and not a child of fork or vfork. */
bool tf_is_traced_process(void);

/* Whether there is anything that a trace would show. */
bool tf_recorded_anything(void);

/* Whether all that was recorded is samples, in less than a second of CPU time. In a process that
 * starts the real program they are those of a wrapper, and must not take the place of its trace. */
bool tf_only_briefly_sampled(void);

#define TF_RUN_ADVICE "put 'tracefit run' directly before the program that does the work"

/* A warning if samples were taken here but child processes did most of the work; else null. */
const char *tf_unsampled_children(void);

#endif
