/* The [region] rules of a config file. Its [settings] are read by tf_settings_load. */
#ifndef TF_SETTINGS_CONFIG_H
#define TF_SETTINGS_CONFIG_H

#include "settings/patterns.h"
#include "settings/rule.h"
#include "settings/text.h"

#define TF_MAX_OUTER_RULES 1000

struct tf_config {
    struct tf_rule *rules; /* in the order of the file */
    uint32_t rule_count;
    uint32_t outer_count; /* how many of them stand for a `within` */

    char *text;
    struct tf_patterns patterns;
};

/* Null after an error, which names file and line. */
struct tf_config *tf_config_load(const char *path, struct tf_error error);

/* The same for `text`, which is from malloc and is taken over. `name` is for the error. */
struct tf_config *tf_config_parse(char *text, const char *name, struct tf_error error);

void tf_config_free(struct tf_config *config);

static inline uint32_t tf_config_section_count(const struct tf_config *config)
{
    return config->rule_count - config->outer_count;
}

/* Of the rules that match a region's name or symbol, the last one that covers the rank and thread
 * applies. This gives the last that matches, outer ones included, or with `before` the last one
 * before that rule; null if there is none. `mangled` may be null. Hooks may call it: see
 * tf_patterns_find. */
const struct tf_rule *tf_config_match(const struct tf_config *config, const char *name,
                                      const char *mangled, const struct tf_rule *before);

#endif
