#include "common/setting_flags.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/arguments.h"
#include "common/command.h"
#include "common/words.h"
#include "settings/config.h"
#include "settings/filter.h"
#include "settings/text.h"
#include "settings/units.h"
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
        [TF_TYPE_CLOCK] = "CLOCK"};
    return placeholders[setting->type];
}

/* Whether the first of `words` is a yes or no. One that could be the program must have a flag or
 * "--" after it. */
static bool starts_with_switch(char **words)
{
    bool on;
    return words[0] && tf_parse_switch(words[0], &on) &&
           (!tf_is_one_of(words[0], "true false y n") ||
            (words[1] && tf_starts_with(words[1], "--")));
}

/* A switch needs no value, but takes a yes or no that follows it. */
static const char *switch_value(char ***cursor, const char *flag)
{
    const char *negated = tf_after_word(**cursor, "--no-");
    if (negated && tf_same_word(negated, flag + 2))
        return "no";
    if (tf_same_word(**cursor, flag) && !starts_with_switch(*cursor + 1))
        return "yes";
    return tf_flag_value(cursor, flag);
}

static const char *value_for(const struct tf_setting *setting, char ***cursor, const char *flag)
{
    if (setting->type == TF_TYPE_SWITCH)
        return switch_value(cursor, flag);
    if (setting == tf_setting_find("output") && strcmp(**cursor, "-o") == 0)
        return tf_flag_value(cursor, "-o");
    return tf_flag_value(cursor, flag);
}

const struct tf_setting *tf_flag_take(char ***cursor)
{
    char flag[TF_FLAG_SIZE];
    for (const struct tf_setting *setting = tf_setting_table;
         setting < tf_setting_table + TF_SETTING_N; setting++) {
        const char *value = value_for(setting, cursor, tf_flag_name(setting, flag));
        if (!value)
            continue;
        struct tf_settings scratch;
        if (!*tf_skip_blanks(value))
            tf_warn("%s needs a value: %s", flag, setting->allowed);
        else if (!tf_setting_parse(setting, value, &scratch))
            tf_warn("bad value '%.80s' for %s (%s); allowed: %s", value, flag, setting->variable,
                    setting->allowed);
        else if (setenv(setting->variable, value, 1) == 0)
            return setting;
        return NULL;
    }
    char given[64];
    snprintf(given, sizeof given, "%.*s", (int)strcspn(**cursor, "="), **cursor);
    tf_warn("unknown flag %s; did you mean %s?", given,
            tf_flag_name(tf_setting_nearest(given + strspn(given, "-")), flag));
    return NULL;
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
