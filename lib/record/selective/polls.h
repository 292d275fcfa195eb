/* Polling must not push real events out. Unsuccessful polls that follow each other closely, with
 * no other event of the thread between them, become one record. The profile counts each. */
#ifndef TF_RECORD_SELECTIVE_POLLS_H
#define TF_RECORD_SELECTIVE_POLLS_H

#include "record/core/thread.h"

/* Instead of tf_leave_finish, for a poll that found nothing: adds it to the thread's run of polls.
 * False if it has to be left like any other call. Both its ends claim the thread as `polling`. */
TF_EXPORT bool tf_polls_absorb(struct tf_thread_state *state);

/* Writes the thread's run of polls, if it has one. */
void tf_polls_write(struct tf_thread_state *state);

#endif
