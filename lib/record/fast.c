#include "record/fast.h"

#include "record/call.h"

TF_REALIGNS_STACK void tf_finish_fast_leave(void)
{
    struct tf_thread_state *state = tf_self;
    tf_leave_finish(state, NULL, 0);
    tf_release(state);
}
