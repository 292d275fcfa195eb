/* What vfork in returns_twice.S does before and after the system call. The child shares its
 * parent's thread state, so recording is off until the parent goes on. Signals are blocked while
 * the parent runs like that, so that no call of its handlers is lost. */
#include <errno.h>

#include "base/mask.h"
#include "record/core/thread.h"

/* It fits two registers, where the child cannot overwrite it. */
struct parent {
    struct tf_thread_state *self;
    uint64_t mask;
};

struct parent tf_vfork_begin(void)
{
    struct parent parent = {.mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS)};
    parent.self = tf_self;
    tf_thread_disable();
    return parent;
}

int tf_vfork_end(struct parent parent, long result)
{
    if (result != 0)
        tf_self = parent.self;
    tf_mask(SIG_SETMASK, parent.mask);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : (int)result;
}
