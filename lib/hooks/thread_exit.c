#include "hooks/thread_exit.h"

#include <sys/prctl.h>

#include "hooks/hook.h"
#include "process/signal_stack.h"
#include "process/timed.h"
#include "record/core/location.h"
#include "record/counters.h"
#include "record/selective/detail.h"

/* After pthread_exit or cancellation, calls are still open. The program's destructors come after
 * ours in each round, so the location is given up only in the second. If there are events even
 * later, the thread gets a location again. */
static void end_thread(void *stage)
{
    TF_TIMED();
    uintptr_t sp = TF_FRAME_ADDRESS();
    struct tf_thread_state *state =
        (uintptr_t)stage == TF_EXIT_WITHOUT_EVENT ? NULL : tf_hook_begin(sp);
    if (state) {
        tf_unwind(state, INTPTR_MAX);
        tf_hook_end(state);
        if ((uintptr_t)stage == TF_EXIT_FIRST_ROUND) {
            tf_exit_key_set(TF_EXIT_SECOND_ROUND);
            return;
        }
        state = tf_hook_begin(sp);
    }
    tf_signal_stack_free();
    if (!state)
        return;
    tf_detail_retire(state);
    tf_tick(state);
    if (TF_LOAD(tf_buffer.header->sections[TF_SECTION_ESTIMATES]))
        TF_STORE(state->ended_cpu_ns, state->ended_cpu_ns + tf_thread_cpu_ns());
    TF_STORE(state->stored.ended_time, state->stored.now);
    TF_SYSCALL(SYS_prctl, PR_GET_NAME, state->stored.name);
    tf_own_counters = NULL;
    tf_thread_reset();
    tf_release(state);
    if (state->stored.index != 0)
        TF_RELEASE(state->owned, 0);
}

void tf_thread_exit_init(void)
{
    tf_exit_key.exists = pthread_key_create(&tf_exit_key.key, end_thread) == 0;
}
