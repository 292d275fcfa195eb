#include "control/control.h"

#include <pthread.h>

#include "control/actions.h"
#include "control/book.h"
#include "control/dormancy.h"
#include "control/helper.h"
#include "control/listener.h"
#include "control/reload.h"
#include "control/snapshot.h"
#include "record/detail.h"
#include "throttle/throttle.h"

/* Nothing wakes the keeper for a request: it would have to sleep on a descriptor, which the
 * program may close and reuse at any time. */
#define PERIOD_NS 100000000U

static bool listening;

static void suspend_throttling(void *suspended)
{
    tf_throttle_suspend(suspended != NULL);
}

bool tf_control_load(const struct tf_settings *settings, char *error, size_t error_size)
{
    return tf_reload_prepare(settings, (struct tf_error){error, error_size});
}

static void leave_child(void)
{
    tf_listener_close();
    tf_reload_release_signal();
}

bool tf_control_start(const struct tf_settings *settings)
{
    tf_detail_services = (struct tf_detail_services){suspend_throttling, tf_dormancy_wake};
    tf_actions_start(settings);
    tf_helper_prepare();
    tf_reload_start();
    tf_dormancy_sleep();
    /* So that the trace has the first level even if no event comes before the next. */
    struct tf_local *local = tf_open(TF_FRAME_ADDRESS());
    if (local)
        tf_close(local);
    listening = settings->control;
    if (listening)
        tf_listener_open();
    pthread_atfork(NULL, NULL, leave_child);
    return true;
}

uint64_t tf_control_task(void)
{
    tf_reload_if_asked();
    if (listening) {
        tf_listener_serve();
        tf_snapshot_watch_job();
    }
    uint64_t delay = tf_dormancy_step();
    return delay < PERIOD_NS ? delay : PERIOD_NS;
}

void tf_control_finish(void)
{
    tf_listener_close();
    tf_snapshot_close();
    tf_actions_finish();
    tf_book_report_unmatched();
}

void tf_control_add_module(void)
{
    tf_book_add_modules();
}
