/* The one table of settings. The environment, the config file, the flags of `tracefit run`,
 * `tracefit info` and the manual all go by it. */
#ifndef TF_SETTINGS_TABLE_H
#define TF_SETTINGS_TABLE_H

#include "settings/settings.h"
#include "settings/text.h"

#define TF_SETTING_PREFIX "TRACEFIT_"
#define TF_LEVEL_WORDS "off, count, annotate, burst, full or forceoff"

enum {
    TF_SETTING_N = 22      /* in table.c */
#define TF_SETTING(...) +1 // NOLINT(bugprone-macro-parentheses)
#include "registry.def"
};

enum tf_setting_type {
    TF_TYPE_SIZE,
    TF_TYPE_TIME,
    TF_TYPE_COUNT,
    TF_TYPE_SHARE,
    TF_TYPE_SWITCH,
    TF_TYPE_FILE,
    TF_TYPE_DIRECTORY,
    TF_TYPE_LEVEL,
    TF_TYPE_POLICY,
    TF_TYPE_CLASSES,
    TF_TYPE_RESOLUTION,
    TF_TYPE_SIGNAL,
    TF_TYPE_CLOCK,
    TF_TYPE_WINDOWS,
    TF_TYPE_TRACE_SIZE,
};

struct tf_setting {
    const char *variable; /* TRACEFIT_BUFFER_SIZE */
    enum tf_setting_type type;
    size_t offset;        /* in struct tf_settings */
    const char *fallback; /* the default, as a user would write it; empty if unset */
    const char *help;
    const char *allowed;
    const char *zero;   /* the word that stands for 0, if any */
    uint64_t low, high; /* bytes, nanoseconds, a count, or millionths */
    bool power_of_two;
    bool takes_auto;       /* a time: that word stands for TF_AUTO_TIME */
    enum tf_paradigm caps; /* of a level: it is the highest for the classes of this paradigm */
};

extern const struct tf_setting tf_setting_table[TF_SETTING_N];

/* The name without its prefix. */
const char *tf_setting_name(const struct tf_setting *setting);

/* By name without the prefix, in any letter case and with '-' or '_'. Null if there is none. */
const struct tf_setting *tf_setting_find(const char *name);
const struct tf_setting *tf_setting_nearest(const char *name);

#endif
