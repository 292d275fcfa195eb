#include "monitor/control/reload.h"

#include <pthread.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/next.h"
#include "base/strbuf.h"
#include "buffer/tables.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/unpatch.h"
#include "monitor/monitor.h"
#include "process/self.h"
#include "process/wakeup.h"
#include "process/warnings.h"
#include "record/selective/burst.h"
#include "record/selective/detail.h"
#include "settings/load.h"

#define ERROR_SIZE 1024
#define TIMEOUT_NS (60 * TF_SECOND)

TF_NEXT(sigaction);

uint32_t tf_resumes;

static const struct tf_settings *const initial = &tf_loaded_settings;
static struct tf_config *initial_rules;
static char path[TF_PATH_SIZE];
static uint32_t requested, handled; /* counts of reloads */
static bool started;

const char *tf_reload_path(void)
{
    return path;
}

/* Links stay unresolved: pointing one at another file is a way to change the config. */
bool tf_reload_prepare(struct tf_error error)
{
    const char *given = initial->config;
    if (!*given)
        return true;
    char directory[TF_PATH_SIZE];
    if (*given == '/' || !getcwd(directory, sizeof directory) ||
        !TF_PRINT_INTO(path, "%s/%s", directory, given))
        memcpy(path, given, sizeof path);
    return (initial_rules = tf_config_load(given, error));
}

static void set_caps(const struct tf_settings *settings)
{
    for (size_t i = 0; i < TF_SETTING_N; i++) {
        const struct tf_setting *setting = &tf_setting_table[i];
        for (unsigned class_ = 0; setting->caps && class_ < TF_CLASS_N; class_++) {
            enum tf_detail cap =
                *(const enum tf_detail *)((const char *)settings + setting->offset);
            if (tf_classes[class_].paradigm == setting->caps)
                TF_STORE(tf_detail_caps[class_],
                         (uint8_t)(tf_detail_is_off(cap) ? TF_DETAIL_OFF : cap));
        }
    }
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
    __atomic_fetch_add(&tf_resumes, 1, __ATOMIC_RELEASE);
}

bool tf_reload_owns(int number, sighandler_t handler)
{
    return path[0] && number == initial->reload_signal &&
           handler == (TF_LOAD(started) ? on_signal : SIG_DFL);
}

int tf_reload_signal(void)
{
    int number = initial->reload_signal;
    struct sigaction action;
    bool is_ours = path[0] && number && tf_next_sigaction()(number, NULL, &action) == 0 &&
                   tf_reload_owns(number, action.sa_handler);
    return is_ours ? number : 0;
}

static void set_action(struct sigaction action)
{
    if (tf_reload_signal())
        tf_next_sigaction()(initial->reload_signal, &action, NULL);
}

static void release_in_child(void)
{
    set_action((struct sigaction){.sa_handler = SIG_DFL});
}

/* A handler that the program installs later simply takes the place of ours. */
void tf_reload_start(void)
{
    set_caps(initial);
    char reason[ERROR_SIZE];
    if (initial_rules &&
        !tf_rule_set_add(initial_rules, true, (struct tf_error){reason, sizeof reason}))
        tf_warn("the rules of %s do not apply: %s", path, reason);
    set_action((struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART});
    TF_STORE(started, true);
    pthread_atfork(NULL, NULL, release_in_child);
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
    if (!tf_settings_load(&settings, path, NULL, error.text, error.size) ||
        !(rules = tf_config_load(path, error)))
        return false;
    set_caps(&settings);
    if (!tf_rule_set_add(rules, true, error)) {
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
        TF_PRINT_INTO(line, "the old settings stay in force: %s", reason);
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
