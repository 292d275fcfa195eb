#include "settings/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "settings/ini.h"
#include "settings/textfile.h"
#include "settings/value.h"

#define MIN_BINS 64
#define DEFAULT_THROTTLE_CALLS 100000
#define DEFAULT_THROTTLE_BELOW_NS 10000

struct loader {
    struct tf_settings *settings;
    struct tf_origin *origins;
    struct tf_error error;
};

/* An empty value leaves the setting as it is: job scripts write NAME=$UNSET. */
static bool assign(const struct loader *loader, const struct tf_setting *setting, const char *text,
                   enum tf_origin_kind kind, unsigned line)
{
    if (!text || !*tf_skip_blanks(text))
        return true;
    struct tf_origin *origin = &loader->origins[setting - tf_setting_table];
    *origin = (struct tf_origin){.kind = kind, .line = line};
    snprintf(origin->text, sizeof origin->text, "%s", tf_skip_blanks(text));
    tf_trim(origin->text);
    return tf_setting_parse(setting, text, loader->settings);
}

static bool read_variable(const struct loader *loader, const struct tf_setting *setting)
{
    const char *text = getenv(setting->variable);
    return assign(loader, setting, text, TF_ORIGIN_ENVIRONMENT, 0) ||
           tf_error_set(loader->error, "bad value '%.80s' for %s; allowed: %s", text,
                        setting->variable, setting->allowed);
}

static bool read_key(const struct loader *loader, const struct tf_ini *ini)
{
    const char *name = tf_after_word(ini->key, TF_SETTING_PREFIX);
    name = name ? name : ini->key;
    const struct tf_setting *setting = tf_setting_find(name);
    if (!setting) {
        char nearest[32] = "";
        name = tf_setting_name(tf_setting_nearest(name));
        for (size_t i = 0; name[i] && i + 1 < sizeof nearest; i++)
            nearest[i] = tf_fold(name[i]);
        return TF_FAIL(ini, "unknown setting '%.60s'; did you mean %s?", ini->key, nearest);
    }
    if (setting == tf_setting_find("config"))
        return TF_FAIL(ini, "a config file cannot name another one");
    const char *text = tf_ini_unquote(ini->value);
    return assign(loader, setting, text, TF_ORIGIN_CONFIG, ini->line) ||
           TF_FAIL(ini, "bad value '%.80s' for %s; allowed: %s", text, ini->key, setting->allowed);
}

static bool read_config(const struct loader *loader, const char *path)
{
    char reason[TF_PATH_SIZE + 64];
    char *text = tf_text_load(path, (struct tf_error){reason, sizeof reason});
    if (!text)
        return tf_error_set(loader->error, "TRACEFIT_CONFIG: %s", reason);
    struct tf_ini ini = {.rest = text, .file = path, .error = loader->error};
    while (tf_ini_next(&ini))
        if (ini.section == TF_INI_SETTINGS && ini.key)
            ini.failed = !read_key(loader, &ini);
    free(text);
    return !ini.failed;
}

static void warn_of_unknown_variables(void (*warn)(const char *text))
{
    for (char **entry = __environ; entry && *entry; entry++) {
        char variable[96];
        snprintf(variable, sizeof variable, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *name = tf_after_word(variable, TF_SETTING_PREFIX);
        if (!name || tf_after_word(name, "INTERNAL_") || strcmp(name, "BUILD_DIR") == 0)
            continue;
        const struct tf_setting *nearest = tf_setting_nearest(name);
        if (strcmp(variable, nearest->variable) == 0)
            continue;
        char line[256];
        struct tf_error warning = {line, sizeof line};
        tf_error_set(warning, "%s is not a setting and is ignored; did you mean %s?", variable,
                     nearest->variable);
        warn(line);
    }
}

static const char *as_written(const struct loader *loader, const char *name)
{
    return loader->origins[tf_setting_find(name) - tf_setting_table].text;
}

/* Checks and defaults that depend on more than one setting. */
static bool relate_settings(const struct loader *loader)
{
    struct tf_settings *settings = loader->settings;
    if (settings->bin_size * MIN_BINS > settings->buffer_size)
        return tf_error_set(loader->error,
                            "bad value '%s' for TRACEFIT_BIN_SIZE with a buffer of %s; allowed: %s",
                            as_written(loader, "bin_size"), as_written(loader, "buffer_size"),
                            tf_setting_find("bin_size")->allowed);
    if (!*as_written(loader, "throttle_calls") && settings->throttle_below_ns)
        settings->throttle_calls = DEFAULT_THROTTLE_CALLS;
    if (!*as_written(loader, "throttle_below") && settings->throttle_calls)
        settings->throttle_below_ns = DEFAULT_THROTTLE_BELOW_NS;
    if (!settings->throttle_calls || !settings->throttle_below_ns)
        settings->throttle_calls = settings->throttle_below_ns = 0;
    return true;
}

static bool load(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                 void (*warn)(const char *text), const char *config, struct tf_error error)
{
    const struct loader loader = {settings, origins, error};
    memset(settings, 0, sizeof *settings);
    memset(origins, 0, TF_SETTING_N * sizeof *origins);
    for (size_t i = 0; i < TF_SETTING_N; i++)
        assign(&loader, &tf_setting_table[i], tf_setting_table[i].fallback, TF_ORIGIN_DEFAULT, 0);
    if (getenv("TRACEFIT_INTERNAL_SAMPLES"))
        assign(&loader, tf_setting_find("sample_period"), "auto", TF_ORIGIN_DEFAULT, 0);
    if (warn)
        warn_of_unknown_variables(warn);

    if (!read_variable(&loader, tf_setting_find("config")))
        return false;
    config = config ? config : settings->config;
    if (*config && !read_config(&loader, config))
        return false;
    for (size_t i = 0; i < TF_SETTING_N; i++)
        if (!read_variable(&loader, &tf_setting_table[i]))
            return false;
    return relate_settings(&loader);
}

bool tf_settings_load_origins(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                              void (*warn)(const char *text), struct tf_error error)
{
    return load(settings, origins, warn, NULL, error);
}

bool tf_settings_load(struct tf_settings *settings, const char *config,
                      void (*warn)(const char *text), char *error, size_t error_size)
{
    struct tf_origin origins[TF_SETTING_N];
    return load(settings, origins, warn, config, (struct tf_error){error, error_size});
}
