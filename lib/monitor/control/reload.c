#include "monitor/control/reload.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/assert.h"
#include "buffer/tables.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/unpatch.h"
#include "monitor/monitor.h"
#include "process/wakeup.h"
#include "process/warnings.h"
#include "record/selective/burst.h"
#include "record/selective/detail.h"
#include "settings/load.h"

#define ERROR_SIZE 1024
#define TIMEOUT_NS 60000000000U

static const struct tf_settings *initial;
static struct tf_config *initial_rules;
static char path[TF_PATH_SIZE];
static uint32_t requested, handled; /* counts of reloads */
static uint32_t signals;

const char *tf_reload_path(void)
{
    return path;
}

/* Links stay unresolved: pointing one at another file is a way to change the config. */
bool tf_reload_prepare(const struct tf_settings *settings, struct tf_error error)
{
    initial = settings;
    if (!settings->config[0])
        return true;
    char directory[PATH_MAX] = "";
    bool relative = settings->config[0] != '/' && getcwd(directory, sizeof directory);
    if (snprintf(path, sizeof path, "%s%s%s", relative ? directory : "", relative ? "/" : "",
                 settings->config) >= (int)sizeof path)
        memcpy(path, settings->config, sizeof path);
    return (initial_rules = tf_config_load(settings->config, error));
}

static void set_cap(enum tf_class class_, enum tf_detail cap)
{
    TF_STORE(tf_detail_caps[class_], (uint8_t)(cap == TF_DETAIL_FORCEOFF ? TF_DETAIL_OFF : cap));
}

static void set_caps(const struct tf_settings *settings)
{
    set_cap(TF_CLASS_FUNCTION, settings->level_functions);
    set_cap(TF_CLASS_OPENMP, settings->level_openmp);
    for (enum tf_class class_ = TF_CLASS_MPI_OTHER; class_ <= TF_CLASS_MPI_COLLECTIVE; class_++)
        set_cap(class_, settings->level_mpi);
    tf_burst_set_threshold(settings->burst_threshold_ns);
}

static uint32_t request_reload(void)
{
    uint32_t request = __atomic_add_fetch(&requested, 1, __ATOMIC_SEQ_CST);
    tf_wakeup_post();
    return request;
}

static void on_signal(int number)
{
    (void)number;
    request_reload();
    __atomic_fetch_add(&signals, 1, __ATOMIC_RELEASE);
}

uint32_t tf_reload_signal_count(void)
{
    return TF_ACQUIRE(signals);
}

static bool handler_is(void (*handler)(int))
{
    struct sigaction action;
    return path[0] && initial->reload_signal &&
           sigaction(initial->reload_signal, NULL, &action) == 0 && action.sa_handler == handler;
}

int tf_reload_signal(void)
{
    return handler_is(on_signal) ? initial->reload_signal : 0;
}

/* A handler that the program installs later simply takes the place of ours. */
void tf_reload_start(void)
{
    set_caps(initial);
    char reason[ERROR_SIZE];
    if (initial_rules &&
        !tf_rule_set_set_file(initial_rules, (struct tf_error){reason, sizeof reason}))
        tf_warn("the rules of %s do not apply: %s", path, reason);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    if (handler_is(SIG_DFL))
        sigaction(initial->reload_signal, &action, NULL);
}

void tf_reload_release_signal(void)
{
    struct sigaction action = {.sa_handler = SIG_DFL};
    if (tf_reload_signal())
        sigaction(initial->reload_signal, &action, NULL);
}

static bool changes_fixed_settings(struct tf_settings *settings)
{
    settings->level = initial->level;
    settings->level_functions = initial->level_functions;
    settings->level_mpi = initial->level_mpi;
    settings->level_openmp = initial->level_openmp;
    settings->burst_threshold_ns = initial->burst_threshold_ns;
    memcpy(settings->config, initial->config, sizeof settings->config);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the loader zeroes the padding
    return memcmp(settings, initial, sizeof *settings) != 0;
}

bool tf_reload(struct tf_error error)
{
    static struct tf_settings in_force, settings;
    TF_ASSERT(path[0]);
    if (!in_force.buffer_size)
        in_force = *initial;
    struct tf_config *rules = NULL;
    if (!tf_settings_reload(&settings, path, error.text, error.size) ||
        !(rules = tf_config_load(path, error)))
        return false;
    set_caps(&settings);
    if (!tf_rule_set_set_file(rules, error)) {
        set_caps(&in_force);
        return false;
    }
    in_force = settings;
    tf_detail_set_base(settings.level);
    tf_unpatch_if_off();
    if (changes_fixed_settings(&settings))
        tf_warn("a reload changes levels, burst_threshold and rules; the other changes in %s are "
                "ignored",
                path);
    return true;
}

void tf_reload_if_requested(void)
{
    if (!path[0])
        return;
    tf_rule_set_collect();
    uint32_t request = TF_ACQUIRE(requested);
    if (request == handled)
        return;
    char reason[ERROR_SIZE];
    if (!tf_reload((struct tf_error){reason, sizeof reason})) {
        char line[ERROR_SIZE + 64];
        snprintf(line, sizeof line, "the old settings stay in force: %s", reason);
        tf_say_text(line);
        tf_warn_in_summary(line);
    } else if (!initial->quiet && tf_image()->rank == 0) {
        tf_say("reloaded %s", path);
    }
    TF_RELEASE(handled, request);
}

void tf_reload_and_wait(void)
{
    if (!path[0])
        return;
    uint32_t request = request_reload();
    uint64_t deadline = tf_monotonic_ns() + TIMEOUT_NS;
    while ((int32_t)(TF_ACQUIRE(handled) - request) < 0 && tf_monitor_runs() &&
           tf_monotonic_ns() < deadline)
        tf_sleep_ns(200000);
}
