/* Decides which thread ends the process, when several try. Untraced, the process would be gone as
 * soon as the first had called exit or crashed. Traced, that thread first writes the trace or the
 * crash dump, and what the others run into meanwhile must not change how the process ends.
 *
 * All of it is async-signal-safe. */
#ifndef TF_RUNTIME_CRASH_EXIT_RACE_H
#define TF_RUNTIME_CRASH_EXIT_RACE_H

#include <stdbool.h>

/* True for the first caller, which then writes the trace. */
bool tf_claim_flush(void);
bool tf_flush_is_claimed(void);

/* True for the first thread that has called exit. */
bool tf_claim_exit(void);

/* True for the first thread that is to write the final crash dump. Once it has, it calls
 * tf_final_dump_done and ends the process. */
bool tf_claim_final_dump(void);
void tf_final_dump_done(void);

/* If another thread holds that claim, these give it the time to end the process. They return at
 * once in a child process. */
void tf_wait_for_exiting_thread(void);
void tf_wait_for_dumping_thread(void);

#endif
