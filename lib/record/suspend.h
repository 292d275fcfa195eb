/* Takes the open calls of a fiber off the shadow stack, and puts them back. `state` is claimed. */
#ifndef TF_RECORD_SUSPEND_H
#define TF_RECORD_SUSPEND_H

#include "record/core/thread.h"

/* An open call of a fiber that does not run. */
struct tf_suspended {
    uint64_t key;
    uintptr_t sp;
    bool by_frame;
    uint8_t exit_flags, request;
};

/* Ends the top call, which is to go on later. */
void tf_suspend_top_call(struct tf_thread_state *state, struct tf_suspended *call);

/* Opens it again, on any thread, without counting it. False if there is no room. */
bool tf_resume_call(struct tf_thread_state *state, const struct tf_suspended *call);

#endif
