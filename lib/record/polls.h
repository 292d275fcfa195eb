/* Polling must not push real events out. Unsuccessful polls that follow each other closely, with
 * no other event of the thread between them, become one record. The profile counts each. */
#ifndef TF_RECORD_POLLS_H
#define TF_RECORD_POLLS_H

#include "record/core/thread.h"

/* Instead of tf_leave_finish, for a poll that found nothing. Use tf_hook_begin_poll at both its
 * ends. */
TF_EXPORT void tf_leave_poll(struct tf_thread_state *state);

/* Writes the thread's run of polls, if it has one. */
void tf_polls_write(struct tf_thread_state *state);

#endif
