#include "settings/table.h"

#include <string.h>

#define SETTING(name, kind, field, ...)                                                            \
    {TF_SETTING_PREFIX name, TF_TYPE_##kind, offsetof(struct tf_settings, field), __VA_ARGS__}

#define US 1000ULL
#define HOUR (3600000000ULL * US)
#define PERCENT 10000ULL

#define PATH "a path of up to 4095 bytes"
#define YES_OR_NO "yes or no"

static const char class_order[] =
#define TF_CLASS(id, number, name, ...) "," name
#include "registry.def"
    ;

static const char class_words[] = "a list of "
#define TF_CLASS(id, number, name, ...) name ", "
#include "registry.def"
                                  "and mpi (all three), each at most once";

/* clang-format off */
const struct tf_setting tf_setting_table[] = {
    SETTING("BUFFER_SIZE", SIZE, buffer_size, "32M",
            "The memory budget of each process.",
            .allowed = "a size from 256K to 512G", .low = 256 << 10, .high = 512ULL << 30),
    SETTING("OVERHEAD", SHARE, overhead, "2%",
            "The share of the run time that tracing may cost. off never throttles.",
            .allowed = "off, or a percentage from 0.01% to 1000%",
            .zero = "off", .low = PERCENT / 100, .high = 1000 * PERCENT),
    SETTING("OUTPUT", DIRECTORY, output, "",
            "The output directory, by default tracefit-PROGRAM-DATE-TIME, in UTC. If it holds "
            "anything, a numbered sibling is used.",
            .allowed = PATH),
    SETTING("REDUCE", POLICY, policy, "duration",
            "What to drop when the buffer is full. Each strategy takes over when the one before "
            "can drop no more, or has reached its bound.",
            .allowed = "a list of up to 8 of duration, duration=TIME, depth, depth=LEVELS, class "
                       "and, last, occurrence"),
    SETTING("CLASS_ORDER", CLASSES, policy.class_order,
            &class_order[1],
            "The order in which the class strategy drops. Classes left out follow in their "
            "default order.",
            .allowed = class_words),
    SETTING("WINDOWS", WINDOWS, policy.windows, "auto",
            "auto spends the room that duration frees on whole time steps in full detail: typical "
            "ones and the slowest.",
            .allowed = "auto or off"),
    SETTING("TRACE_SIZE", TRACE_SIZE, policy.trace_size, "auto",
            "The size of the whole job's archive. auto leaves out windows beyond 4G and cuts "
            "nothing else; a size is a hard limit.",
            .allowed = "auto, off, or a size from 1K to 1024T",
            .zero = "off", .low = 1 << 10, .high = 1ULL << 50),
    SETTING("RESOLUTION", RESOLUTION, own_resolution, "common",
            "Whether all ranks are written at the coarsest resolution among them, or each at "
            "its own.",
            .allowed = "common or own"),
    SETTING("FILTER", FILE, filter, "",
            "A filter file in Score-P's syntax.",
            .allowed = PATH),
    SETTING("THROTTLE_CALLS", COUNT, throttle_calls, "",
            "A fixed rule: throttle a function after this many calls, if they are short. "
            "100000 if only the time is set.",
            .allowed = "off, or a whole number from 1 to 1e15",
            .zero = "off", .low = 1, .high = 1000000000000000),
    SETTING("THROTTLE_BELOW", TIME, throttle_below_ns, "",
            "The mean duration below which the fixed rule applies. 10us if only the number of "
            "calls is set.",
            .allowed = "off, or a time from 1ns to 1h, with its unit",
            .zero = "off", .low = 1, .high = HOUR),
    SETTING("PERSIST", DIRECTORY, persist, "",
            "Keep the buffer in a file under this directory, so that it outlives SIGKILL.",
            .allowed = PATH),
    SETTING("LEVEL", LEVEL, level, "full",
            "The base detail level.",
            .allowed = TF_LEVEL_WORDS),
#define TF_SETTING(...) SETTING(__VA_ARGS__),
#include "registry.def"
    SETTING("BURST_THRESHOLD", TIME, burst_threshold_ns, "100us",
            "The shortest compute phase that the burst level keeps.",
            .allowed = "a time from 0 to 1h, with its unit", .high = HOUR),
    SETTING("CONFIG", FILE, config, "",
            "A config file, with settings and with rules for regions.",
            .allowed = PATH),
    SETTING("RELOAD_SIGNAL", SIGNAL, reload_signal, "USR1",
            "The signal that reloads the config file, unless the program handles it.",
            .allowed = "off, USR1, USR2, HUP, URG, WINCH, RTMIN or RTMIN+N"),
    SETTING("CONTROL", SWITCH, control, "yes",
            "Let the owner of the process reach it with tracefit ctl.",
            .allowed = YES_OR_NO),
    SETTING("HANG_TIMEOUT", TIME, hang_timeout_ns, "off",
            "After this long without progress, take a snapshot and print the diagnosis. The job "
            "goes on.",
            .allowed = "off, or a time from 1s to 1000h, with its unit", .zero = "off",
            .low = HOUR / 3600, .high = 1000 * HOUR),
    SETTING("QUIET", SWITCH, quiet, "no",
            "Leave out the closing summary.",
            .allowed = YES_OR_NO),
    SETTING("BIN_SIZE", SIZE, bin_size, "auto",
            "The size of the blocks that the buffer is divided into.",
            .allowed = "auto, or a power of two from 256 to 64K that leaves at least 64 bins",
            .zero = "auto", .low = 256, .high = 64 << 10, .power_of_two = true),
    SETTING("TABLE_SHARE", SHARE, table_share, "auto",
            "The share of the buffer that the tables of regions, call paths and threads may take.",
            .allowed = "auto, or a percentage from 1% to 75%",
            .zero = "auto", .low = PERCENT, .high = 75 * PERCENT),
    SETTING("CLOCK", CLOCK, clock, "auto",
            "auto takes the time-stamp counter where it is invariant; monotonic always takes "
            "CLOCK_MONOTONIC.",
            .allowed = "auto or monotonic"),
};
/* clang-format on */

const char *tf_setting_name(const struct tf_setting *setting)
{
    return setting->variable + strlen(TF_SETTING_PREFIX);
}

const struct tf_setting *tf_setting_find(const char *name)
{
    for (size_t i = 0; i < TF_SETTING_N; i++)
        if (tf_same_word(name, tf_setting_name(&tf_setting_table[i])))
            return &tf_setting_table[i];
    return NULL;
}

const struct tf_setting *tf_setting_nearest(const char *name)
{
    struct tf_nearest nearest = {.word = name};
    for (size_t i = 0; i < TF_SETTING_N; i++)
        tf_nearest_offer(&nearest, tf_setting_name(&tf_setting_table[i]));
    return tf_setting_find(nearest.best);
}
