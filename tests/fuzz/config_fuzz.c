/* The input as a config file, and as a name to find a rule for. */
#include "files.h"
#include "fuzz.h"
#include "settings/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char error[512] = "";
    struct tf_config *config =
        tf_config_load(file_of_bytes(data, size), (struct tf_error){error, sizeof error});
    if (!config) {
        require_one_line(error);
        return 0;
    }
    for (const struct tf_rule *rule = config->rules;
         rule && rule < config->rules + config->rule_count; rule++) {
        require(tf_config_match(config, rule->pattern, NULL, NULL) >= rule);
        require(!rule->within || config->rules[rule->within].is_outer);
        if (rule->last == TF_ENDLESS || rule->is_outer)
            continue;
        struct tf_verdict verdict = tf_rule_judge(rule, rule->last);
        require(verdict.level != TF_NO_DETAIL && verdict.ends_cycle);
        require(rule->cycles > 1 || tf_rule_judge(rule, rule->last + 1).level == TF_NO_DETAIL);
    }
    char *name = strndup((const char *)data, size);
    for (const struct tf_rule *rule = NULL; (rule = tf_config_match(config, name, name, rule));)
        tf_rule_covers(rule, 1, 1);
    free(name);
    tf_config_free(config);
    return 0;
}
