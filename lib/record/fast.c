#include "record/fast.h"

TF_REALIGNS_STACK void tf_finish_fast_leave(void)
{
    struct tf_local *local = tf_self;
    tf_leave_finish(local, NULL, 0);
    tf_close(local);
}
