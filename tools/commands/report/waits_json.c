#include "commands/report/waits_json.h"

#include <stdlib.h>

static void emit_spent(struct tf_json_writer *json, const char *key, const struct tf_spent *spent)
{
    tf_emit_open(json, key, '{');
    for (unsigned i = 0; i < TF_SPENT_N; i++)
        tf_emit_ns(json, tf_phrase("%s_ns", tf_spending_name(i)).text, spent->on[i]);
    tf_emit_close(json, '}');
}

static void emit_lost_time(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    tf_emit_open(json, "lost_time", '{');
    tf_emit_ns(json, "rated_ns", waiting->lost.elapsed);
    emit_spent(json, "job", &waiting->lost.job);
    tf_emit_open(json, "ranks", '[');
    for (size_t rank = 0; rank < analysis->profile->ranks.count; rank++) {
        if (analysis->profile->ranks.at[rank].missing)
            continue;
        tf_emit_open(json, NULL, '{');
        tf_emit_count(json, "rank", rank);
        emit_spent(json, "spent", &waiting->lost.ranks[rank]);
        tf_emit_ns(json, "critical_ns", waiting->covered > 0 ? waiting->critical_of_rank[rank] : 0);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    tf_emit_close(json, '}');
}

static void open_with_path(struct tf_json_writer *json, const struct tf_analysis *analysis,
                           uint32_t index)
{
    const struct tf_profile_thread *tree = &analysis->found.waiting.tree;
    tf_emit_open(json, NULL, '{');
    tf_emit_open(json, "path", '[');
    for (; index != TF_NONE; index = tree->paths.at[index].parent)
        tf_emit_text(json, NULL, tf_path_name(analysis->profile, &tree->paths.at[index]));
    tf_emit_close(json, ']');
}

static void emit_causes(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    tf_path_list paths = tf_paths_that_cause_waits(waiting);
    tf_emit_open(json, "causes", '[');
    TF_EACH (path, paths) {
        const struct tf_traced_path *times = &waiting->times[*path];
        const struct tf_delay *delay = &waiting->delays.list.at[times->delay];
        open_with_path(json, analysis, *path);
        tf_emit_ns(json, "waiting_ns", times->caused);
        tf_emit_ns(json, "indirect_ns", times->indirect);
        tf_emit_count(json, "rank", delay->rank);
        tf_emit_text(json, "waits_in", analysis->profile->functions.at[delay->call].name);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    free(paths.at);
}

static void emit_critical_path(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    tf_path_list paths = tf_critical_paths(waiting);
    tf_emit_open(json, "critical_path", '[');
    TF_EACH (path, paths) {
        open_with_path(json, analysis, *path);
        tf_emit_ns(json, "critical_ns", waiting->times[*path].critical);
        tf_emit_ns(json, "mean_ns", waiting->times[*path].mean);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    free(paths.at);
}

void tf_emit_waits(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    const struct tf_waiting *waiting = &analysis->found.waiting;
    emit_lost_time(json, analysis);
    if (waiting->covered <= 0) {
        tf_emit_null(json, "waits");
        return;
    }
    tf_emit_open(json, "waits", '{');
    tf_emit_count(json, "traced", waiting->waits);
    tf_emit_ns(json, "covered_ns", waiting->covered);
    emit_causes(json, analysis);
    emit_critical_path(json, analysis);
    tf_emit_close(json, '}');
}
