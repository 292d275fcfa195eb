#include "runtime/subsystems.h"

#include "base/run_queue.h"
#include "buffer/tables.h"
#include "hooks/gcc/cost.h"
#include "hooks/subsystem.h"
#include "monitor/control/control.h"
#include "monitor/cost/watch.h"
#include "monitor/series/series.h"
#include "monitor/throttle/throttle.h"
#include "process/calibrate.h"
#include "runtime/coverage.h"
#include "runtime/mpi_loader.h"
#include "runtime/raw_exit.h"

/* So that the image of a killed process has a calibration that is nearly as good as a final one. */
static uint64_t recalibrate(void)
{
    struct tf_clock *clock = &tf_image()->clock;
    tf_calibrate(clock);
    return 50000000 + (clock->later[clock->latest].monotonic_ns - clock->start.monotonic_ns) / 4;
}

static bool start_throttle(const struct tf_settings *settings)
{
    struct tf_call_cost cost = tf_instrument_cost();
    tf_watch_set_stall(cost.all_ps ? (double)cost.stall_ps / (double)cost.all_ps : 0);
    return tf_throttle_start(settings, cost.all_ps);
}

#define TF_SUBSYSTEM(name) extern const struct tf_subsystem tf_##name##_subsystem;
#include "registry.def"

#define OURS(...) (&(const struct tf_subsystem){__VA_ARGS__})

static const struct tf_subsystem *const subsystems[] = {
    OURS(.start = tf_watch_start, .finish = tf_watch_finish),
    OURS(.task = recalibrate),
    OURS(.start = tf_raw_exit_start, .task = tf_raw_exit_task),
#define TF_SUBSYSTEM(name) &tf_##name##_subsystem,
#include "registry.def"
    OURS(.finish = tf_mpi_wrappers_check),
    OURS(.finish = tf_coverage_warn),
    OURS(start_throttle, tf_throttle_task, tf_throttle_finish),
    OURS(tf_control_start, tf_control_task, tf_control_finish),
    OURS(tf_series_start, tf_series_task, tf_series_finish),
};

#define SUBSYSTEM_COUNT (sizeof subsystems / sizeof *subsystems)

static bool started[SUBSYSTEM_COUNT];

void tf_subsystems_start(const struct tf_settings *settings)
{
    tf_run_queue_init();
    for (size_t i = 0; i < SUBSYSTEM_COUNT; i++) {
        started[i] = !subsystems[i]->start || subsystems[i]->start(settings);
        if (started[i] && subsystems[i]->task)
            tf_monitor_add(subsystems[i]->task);
    }
}

void tf_subsystems_finish(void)
{
    for (size_t i = 0; i < SUBSYSTEM_COUNT; i++)
        if (started[i] && subsystems[i]->finish)
            subsystems[i]->finish();
}
