#include "common/setting_flags.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "settings/config.h"
#include "settings/filter.h"
#include "settings/text.h"
#include "settings/value.h"

#define ERROR_SIZE (TF_PATH_SIZE + 512)

const char *tf_flag_name(const struct tf_setting *setting, char name[TF_FLAG_SIZE])
{
    snprintf(name, TF_FLAG_SIZE, "--%s", tf_setting_name(setting));
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower(*c));
    return name;
}

const char *tf_flag_placeholder(const struct tf_setting *setting)
{
    static const char *const placeholders[] = {
        [TF_TYPE_SIZE] = "SIZE",     [TF_TYPE_TIME] = "TIME",        [TF_TYPE_COUNT] = "N",
        [TF_TYPE_SHARE] = "PERCENT", [TF_TYPE_SWITCH] = "",          [TF_TYPE_FILE] = "FILE",
        [TF_TYPE_DIRECTORY] = "DIR", [TF_TYPE_LEVEL] = "LEVEL",      [TF_TYPE_POLICY] = "LIST",
        [TF_TYPE_CLASSES] = "LIST",  [TF_TYPE_RESOLUTION] = "WHICH", [TF_TYPE_SIGNAL] = "SIGNAL",
        [TF_TYPE_CLOCK] = "CLOCK",   [TF_TYPE_WINDOWS] = "WHEN",     [TF_TYPE_TRACE_SIZE] = "SIZE"};
    return placeholders[setting->type];
}

/* A switch without a value means yes. */
static bool take_value(void *self, const char *value)
{
    struct tf_setting_flag *flag = self;
    const struct tf_setting *setting = flag->setting;
    struct tf_settings scratch;
    value = value ? value : "yes";
    if (!*tf_skip_blanks(value))
        return !tf_usage("%s needs a value: %s", flag->name, setting->allowed);
    if (!tf_setting_parse(setting, value, &scratch))
        return !tf_usage("bad value '%.80s' for %s (%s); allowed: %s", value, flag->name,
                         setting->variable, setting->allowed);
    flag->given = true;
    return setenv(setting->variable, value, 1) == 0 || !tf_fail("out of memory");
}

static bool take_negation(void *self, const char *value)
{
    (void)value;
    return take_value(self, "no");
}

void tf_setting_flags_init(struct tf_setting_flags *flags, const struct tf_flag *own)
{
    *flags = (struct tf_setting_flags){0};
    for (; own->name; own++)
        *TF_APPEND(flags->list) = *own;
    for (size_t i = 0; i < TF_SETTING_N; i++) {
        struct tf_setting_flag *flag = &flags->settings[i];
        const struct tf_setting *setting = flag->setting = &tf_setting_table[i];
        bool is_switch = setting->type == TF_TYPE_SWITCH;
        *TF_APPEND(flags->list) = (struct tf_flag){
            tf_flag_name(setting, flag->name), setting == tf_setting_find("output") ? 'o' : 0,
            .take = take_value, .self = flag,
            .takes = is_switch ? TF_VALUE_SWITCH : TF_VALUE_REQUIRED};
        if (!is_switch)
            continue;
        stpcpy(stpcpy(flag->negation, "--no-"), flag->name + 2);
        *TF_APPEND(flags->list) = (struct tf_flag){flag->negation, .take = take_negation,
                                                   .self = flag, .takes = TF_VALUE_NONE};
    }
    *TF_APPEND(flags->list) = (struct tf_flag){0};
}

static void warn(const char *text)
{
    tf_warn("%s", text);
}

static bool check_files(const struct tf_settings *settings, struct tf_error error)
{
    if (*settings->config) {
        struct tf_config *config = tf_config_load(settings->config, error);
        if (!config)
            return false;
        tf_config_free(config);
    }
    if (*settings->filter) {
        struct tf_filter *filter = tf_filter_load(settings->filter, error);
        if (!filter)
            return false;
        tf_filter_free(filter);
    }
    return true;
}

bool tf_flags_check(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                    bool warn_of_unknown)
{
    char text[ERROR_SIZE];
    struct tf_error error = {text, sizeof text};
    if (tf_settings_load_origins(settings, origins, warn_of_unknown ? warn : NULL, error) &&
        check_files(settings, error))
        return true;
    warn(text);
    return false;
}
