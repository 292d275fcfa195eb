#include "settings/value.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "settings/units.h"

#define MAX_DEPTH_BOUND 65535

static bool find_name(const char *text, const char *(*name)(unsigned), unsigned count,
                      unsigned *number)
{
    for (*number = 0; *number < count; ++*number)
        if (tf_same_word(text, name(*number)))
            return true;
    return false;
}

bool tf_parse_level(const char *text, enum tf_detail *level)
{
    unsigned number;
    if (!find_name(text, tf_detail_name, TF_DETAIL_N, &number))
        return false;
    *level = (enum tf_detail)number;
    return true;
}

static bool means_zero(const struct tf_setting *setting, const char *text)
{
    bool on = true;
    if (!setting->zero)
        return false;
    if (strcmp(setting->zero, "off") != 0)
        return tf_same_word(text, setting->zero);
    /* An overhead of 0 would read as "none at all", which is the opposite of off. */
    if (setting->type == TF_TYPE_SHARE && tf_is_digit(*text))
        return false;
    return tf_same_word(text, "none") || (tf_parse_switch(text, &on) && !on);
}

static bool parse_whole(const struct tf_setting *setting, const char *text,
                        bool (*parse)(const char *, uint64_t *), uint64_t *value)
{
    *value = 0;
    if (means_zero(setting, text))
        return true;
    return parse(text, value) && *value >= setting->low && *value <= setting->high &&
           !(setting->power_of_two && *value & (*value - 1));
}

static bool parse_share(const struct tf_setting *setting, const char *text, double *share)
{
    *share = 0;
    if (means_zero(setting, text))
        return true;
    return tf_parse_share(text, share) && *share >= (double)setting->low / 1e6 &&
           *share <= (double)setting->high / 1e6;
}

static bool parse_stage(char *text, struct tf_stage *stage)
{
    unsigned strategy;
    if (!find_name(tf_trim(strsep(&text, "=")), tf_strategy_name, TF_STRATEGY_N, &strategy))
        return false;
    *stage = (struct tf_stage){.strategy = (enum tf_strategy)strategy};
    if (!text)
        return true;
    if (strategy == TF_STRATEGY_DURATION)
        return tf_parse_time(text, &stage->bound) && stage->bound;
    return strategy == TF_STRATEGY_DEPTH && tf_parse_count(text, &stage->bound) && stage->bound &&
           stage->bound <= MAX_DEPTH_BOUND;
}

/* Summaries show the policy in one spelling, whichever the user chose. */
static void spell_policy(const struct tf_policy *policy, char *text, size_t size)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    *text = '\0';
    for (unsigned i = 0; i < policy->stage_count; i++) {
        const struct tf_stage *stage = &policy->stages[i];
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", i ? "," : "", tf_strategy_name(stage->strategy));
        if (!stage->bound)
            continue;
        bool is_time = stage->strategy == TF_STRATEGY_DURATION;
        unsigned long long bound = stage->bound;
        size_t unit = 0;
        for (; is_time && unit < 3 && bound % 1000 == 0; unit++)
            bound /= 1000;
        used = strlen(text);
        snprintf(text + used, size - used, "=%llu%s", bound, is_time ? units[unit] : "");
    }
}

static bool parse_policy(char *text, struct tf_settings *settings)
{
    struct tf_policy *policy = &settings->policy;
    memset(policy->stages, 0, sizeof policy->stages);
    for (policy->stage_count = 0; text; policy->stage_count++) {
        if (policy->stage_count == TF_MAX_STAGES)
            return false;
        struct tf_stage *stage = &policy->stages[policy->stage_count];
        if (!parse_stage(strsep(&text, ","), stage))
            return false;
        if (stage->strategy == TF_STRATEGY_OCCURRENCE && text)
            return false;
    }
    spell_policy(policy, settings->policy_text, sizeof settings->policy_text);
    return true;
}

static bool names_class(const char *word, unsigned class_)
{
    const char *name = tf_class_name(class_);
    const char *rest = tf_after_word(word, name);
    if (rest)
        return !*rest || tf_same_word(rest, "s");
    return tf_same_word(word, "mpi") && tf_after_word(name, "mpi-");
}

static bool parse_classes(char *text, uint8_t order[TF_CLASS_N])
{
    unsigned count = 0;
    unsigned listed = 0;
    for (const char *word; (word = strsep(&text, ", \t"));) {
        unsigned before = count;
        for (unsigned class_ = 0; class_ < TF_CLASS_N; class_++)
            if (!(listed & 1U << class_) && names_class(word, class_)) {
                listed |= 1U << class_;
                order[count++] = (uint8_t)class_;
            }
        if (*word && count == before)
            return false;
    }
    static const uint8_t by_default[] = {
#define TF_CLASS(id, number, ...) number,
#include "registry.def"
    };
    for (unsigned i = 0; i < TF_CLASS_N; i++)
        if (!(listed & 1U << by_default[i]))
            order[count++] = by_default[i];
    return listed != 0;
}

static bool parse_signal(const char *text, int *number)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"off", 0},        {"no", 0},       {"none", 0},     {"USR1", SIGUSR1},
                   {"USR2", SIGUSR2}, {"HUP", SIGHUP}, {"URG", SIGURG}, {"WINCH", SIGWINCH}};
    uint64_t count = 0;
    bool numeric = tf_parse_count(text, &count);
    const char *rest = tf_after_word(text, "SIG");
    text = rest ? rest : text;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        *number = signals[i].number;
        if (numeric ? count == (uint64_t)*number : tf_same_word(text, signals[i].name))
            return true;
    }
    if (!numeric) {
        rest = tf_after_word(text, "RTMIN");
        if (!rest || (*rest && (*rest != '+' || !tf_parse_count(rest + 1, &count))))
            return false;
        count += (uint64_t)SIGRTMIN;
    }
    *number = (int)count;
    return count >= (uint64_t)SIGRTMIN && count <= (uint64_t)SIGRTMAX;
}

bool tf_setting_parse(const struct tf_setting *setting, const char *text,
                      struct tf_settings *settings)
{
    char copy[TF_PATH_SIZE];
    size_t length = strlen(text);
    if (length >= sizeof copy)
        return false;
    char *value = tf_trim(memcpy(copy, text, length + 1));
    void *field = (char *)settings + setting->offset;

    switch (setting->type) {
    case TF_TYPE_SIZE:
        return parse_whole(setting, value, tf_parse_size, field);
    case TF_TYPE_TIME:
        *(uint64_t *)field = TF_AUTO_TIME;
        return (setting->takes_auto && tf_same_word(value, "auto")) ||
               parse_whole(setting, value, tf_parse_time, field);
    case TF_TYPE_COUNT:
        return parse_whole(setting, value, tf_parse_count, field);
    case TF_TYPE_SHARE:
        return parse_share(setting, value, field);
    case TF_TYPE_SWITCH:
        return tf_parse_switch(value, field);
    case TF_TYPE_FILE:
    case TF_TYPE_DIRECTORY:
        memcpy(field, value, strlen(value) + 1);
        return true;
    case TF_TYPE_LEVEL:
        return tf_parse_level(value, field);
    case TF_TYPE_POLICY:
        return parse_policy(value, settings);
    case TF_TYPE_CLASSES:
        return parse_classes(value, field);
    case TF_TYPE_RESOLUTION:
        settings->own_resolution = tf_same_word(value, "own");
        return settings->own_resolution || tf_same_word(value, "common");
    case TF_TYPE_WINDOWS: {
        bool on = true;
        bool known = tf_same_word(value, "auto") || tf_parse_switch(value, &on);
        settings->policy.windows = on;
        return known;
    }
    case TF_TYPE_TRACE_SIZE:
        settings->policy.trace_size = TF_AUTO_TRACE_SIZE;
        return tf_same_word(value, "auto") || parse_whole(setting, value, tf_parse_size, field);
    case TF_TYPE_SIGNAL:
        return parse_signal(value, field);
    case TF_TYPE_CLOCK:
        settings->clock =
            tf_same_word(value, "monotonic") ? TF_CLOCK_CHOICE_MONOTONIC : TF_CLOCK_CHOICE_AUTO;
        return settings->clock == TF_CLOCK_CHOICE_MONOTONIC || tf_same_word(value, "auto");
    }
    return false;
}
