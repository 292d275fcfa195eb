#include "monitor/control/control.h"

#include <pthread.h>

#include "monitor/control/actions.h"
#include "monitor/control/listener.h"
#include "monitor/control/reload.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/subprocess.h"
#include "monitor/control/unpatch.h"
#include "monitor/monitor.h"
#include "process/self.h"
#include "record/claim.h"

/* The socket is polled. Otherwise the monitor thread would have to sleep on a descriptor, which the
 * program may close and reuse at any time. */
#define PERIOD_NS 100000000U

bool tf_control_load(const struct tf_settings *settings, char *error, size_t error_size)
{
    return tf_reload_prepare(settings, (struct tf_error){error, error_size});
}

static void release_in_child(void)
{
    tf_listener_close();
    tf_reload_release_signal();
}

bool tf_control_start(const struct tf_settings *settings)
{
    tf_monitor_run_at_wakeup(tf_control_task);
    tf_subprocess_prepare();
    tf_reload_start();
    tf_unpatch_if_off();
    /* So that the trace has the first detail level even if no event comes before the next. */
    struct tf_thread_state *state = tf_claim(TF_FRAME_ADDRESS(), false);
    if (state)
        tf_release(state);
    if (settings->control)
        tf_listener_open();
    pthread_atfork(NULL, NULL, release_in_child);
    return true;
}

uint64_t tf_control_task(void)
{
    tf_reload_if_requested();
    if (tf_settings()->control) {
        tf_listener_serve();
        tf_snapshot_poll_request();
    }
    uint64_t delay = tf_unpatch_step();
    return delay < PERIOD_NS ? delay : PERIOD_NS;
}

void tf_control_finish(void)
{
    tf_listener_close();
    tf_snapshot_close();
    tf_actions_finish();
    tf_rule_set_report_unmatched();
}

void tf_control_add_module(void)
{
    tf_rule_set_add_modules();
}
