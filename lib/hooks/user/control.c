/* The functions of tracefit.h that control recording: the detail level, rules and snapshots. */
#pragma GCC visibility push(default)
#include "tracefit.h"
#pragma GCC visibility pop

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer/tables.h"
#include "monitor/control/actions.h"
#include "monitor/control/rule_set.h"
#include "process/wakeup.h"
#include "process/warnings.h"
#include "record/selective/detail.h"

_Static_assert((int)TRACEFIT_OFF == TF_DETAIL_OFF && (int)TRACEFIT_COUNT == TF_DETAIL_COUNT &&
                   (int)TRACEFIT_ANNOTATE == TF_DETAIL_ANNOTATE &&
                   (int)TRACEFIT_BURST == TF_DETAIL_BURST && (int)TRACEFIT_FULL == TF_DETAIL_FULL &&
                   (int)TRACEFIT_FORCEOFF == TF_DETAIL_FORCEOFF,
               "the detail levels have one numbering");

tracefit_level tracefit_get_level(void)
{
    return tf_image() ? (tracefit_level)tf_detail_of(tf_self) : TRACEFIT_OFF;
}

tracefit_level tracefit_set_level(tracefit_level level)
{
    if (!tf_image())
        return TRACEFIT_OFF;
    tracefit_level before = (tracefit_level)TF_LOAD(tf_process.detail);
    if ((unsigned)level < TF_DETAIL_N && level != before) {
        tf_detail_set_base((enum tf_detail)level);
        if (tf_detail_is_off(level) && (TF_LOAD(tf_image()->hooks) & TF_HOOKS_WITH_SLEDS))
            tf_wakeup_post();
    }
    return before;
}

/* Parses it as a section of a config file, with a line for each key. */
static struct tf_config *parse_rule(const char *pattern, const char *keys, struct tf_error error)
{
    char *text;
    if (strpbrk(pattern, "\r\n") || asprintf(&text, "[region %s]\n%s\n", pattern, keys) < 0) {
        tf_error_set(error, "the pattern must be one line");
        return NULL;
    }
    for (char *c = text + strlen("[region ]") + strlen(pattern); (c = strchr(c, ';'));)
        *c = '\n';
    struct tf_config *config = tf_config_parse(text, "rule", error);
    if (!config || tf_config_section_count(config) == 1)
        return config;
    tf_config_free(config);
    tf_error_set(error, "one call takes one rule");
    return NULL;
}

int tracefit_rule(const char *pattern, const char *keys)
{
    if (!pattern || !tf_image())
        return -1;
    int saved = errno;
    char reason[1024];
    struct tf_error error = {reason, sizeof reason};
    struct tf_config *config = parse_rule(pattern, keys ? keys : "", error);
    bool added = config && tf_rule_set_add(config, false, error);
    if (!added)
        tf_warn("tracefit_rule for '%.200s' is ignored: %s", pattern, reason);
    errno = saved;
    return added ? 0 : -1;
}

int tracefit_snapshot(char *directory, size_t size)
{
    int saved = errno;
    char path[TF_PATH_SIZE];
    bool taken = tf_image() && tf_actions_snapshot(path) == 0;
    if (directory && size)
        snprintf(directory, size, "%s", taken ? path : "");
    errno = saved;
    return taken ? 0 : -1;
}
