#include "commands/report/json.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/call_tree.h"
#include "analysis/outside.h"
#include "analysis/series.h"
#include "analysis/spread.h"
#include "analysis/traffic.h"
#include "analysis/windows.h"
#include "commands/report/code_json.h"
#include "commands/report/waits_json.h"
#include "common/json_writer.h"

#define FORMAT 1

static void emit_function_name(struct tf_json_writer *json, const char *key,
                               const struct tf_profile *profile, uint32_t function)
{
    if (function < profile->functions.count)
        tf_emit_text(json, key, profile->functions.at[function].name);
    else
        tf_emit_null(json, key);
}

static void emit_ending(struct tf_json_writer *json, const struct tf_summary *summary)
{
    tf_emit_text(json, "command", summary->command);
    tf_emit_text(json, "state", summary->state);
    tf_emit_bool(json, "complete", summary->complete);
    tf_emit_count(json, "signal", summary->signal);
    tf_emit_open(json, "overhead", '{');
    tf_emit_real(json, "estimated", summary->overhead.all);
    tf_emit_bool(json, "lower_bound", summary->overhead.lower_bound);
    tf_emit_close(json, '}');
}

static void emit_kept(struct tf_json_writer *json, const struct tf_overview *overview,
                      uint64_t kept)
{
    if (overview->kept_is_known)
        tf_emit_count(json, "calls_kept", kept);
    else
        tf_emit_null(json, "calls_kept");
}

static void emit_part(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    const struct tf_profile *profile = analysis->profile;
    if (!tf_is_part(profile)) {
        tf_emit_null(json, "part");
        return;
    }
    tf_emit_open(json, "part", '{');
    tf_emit_count(json, "from_ns", profile->part.from);
    tf_emit_count(json, "to_ns", profile->part.to);
    tf_emit_count(json, "ranks", analysis->overview.ranks);
    tf_emit_bool(json, "estimated", *analysis->overview.source.text);
    tf_emit_close(json, '}');
}

static void emit_run(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    static const char *const sources[] = {[TF_FROM_TOTALS] = "profile",
                                          [TF_FROM_INTERVALS] = "intervals",
                                          [TF_FROM_TIMELINE] = "timeline",
                                          [TF_FROM_REDUCED_TIMELINE] = "timeline"};
    const struct tf_profile *profile = analysis->profile;
    const struct tf_overview *overview = &analysis->overview;
    tf_emit_open(json, "run", '{');
    tf_emit_text(json, "program", profile->program);
    tf_emit_text(json, "source", sources[profile->part.source]);
    tf_emit_count(json, "duration_ns", profile->duration);
    tf_emit_count(json, "ranks", profile->ranks.count);
    tf_emit_count(json, "threads", overview->threads);
    tf_emit_count(json, "hosts", profile->hosts.texts.count);
    tf_emit_count(json, "calls_counted", overview->calls);
    emit_kept(json, overview, overview->kept);
    tf_emit_count(json, "calls_estimated", overview->missed);
    tf_emit_count(json, "samples", overview->samples);
    if (profile->summary)
        emit_ending(json, profile->summary);
    tf_emit_close(json, '}');
}

static void emit_spot(struct tf_json_writer *json, const char *key, const struct tf_spot *spot)
{
    if (spot->to <= 0) {
        tf_emit_null(json, key);
        return;
    }
    tf_emit_open(json, key, '{');
    tf_emit_count(json, "rank", spot->rank);
    tf_emit_count(json, "thread", spot->thread);
    tf_emit_ns(json, "from_ns", spot->from);
    tf_emit_ns(json, "to_ns", spot->to);
    tf_emit_close(json, '}');
}

static void emit_finding(struct tf_json_writer *json, const struct tf_profile *profile,
                         const struct tf_finding *finding)
{
    char *text = tf_format("%s %s", finding->headline, finding->detail);
    tf_emit_open(json, NULL, '{');
    tf_emit_text(json, "kind", tf_finding_kind_name(finding->kind));
    emit_function_name(json, "function", profile, finding->function);
    tf_emit_text(json, "file", tf_place_of(profile, finding).file);
    tf_emit_count(json, "line", tf_place_of(profile, finding).line);
    emit_function_name(json, "waits_in", profile, finding->waits_in);
    tf_emit_open(json, "ranks", '[');
    TF_EACH (rank, finding->ranks)
        tf_emit_count(json, NULL, *rank);
    tf_emit_close(json, ']');
    if (finding->thread != TF_NONE)
        tf_emit_count(json, "thread", finding->thread);
    tf_emit_ns(json, "from_ns", finding->from);
    tf_emit_ns(json, "to_ns", finding->to);
    tf_emit_ns(json, "cost_ns", finding->cost);
    tf_emit_text(json, "text", text);
    tf_emit_open(json, "listing", '[');
    TF_EACH (line, finding->listing)
        tf_emit_text(json, NULL, *line);
    tf_emit_close(json, ']');
    tf_emit_text(json, "evidence", finding->evidence ?: "");
    tf_emit_text(json, "advice", finding->advice ?: "");
    emit_spot(json, "cause", &finding->cause);
    emit_spot(json, "wait", &finding->wait);
    tf_emit_close(json, '}');
    free(text);
}

static void emit_findings(struct tf_json_writer *json, const struct tf_analysis *analysis)
{
    tf_emit_open(json, "findings", '[');
    TF_EACH (finding, analysis->found.findings)
        emit_finding(json, analysis->profile, finding);
    tf_emit_close(json, ']');
}

/* `efficiency` is null if there is none. */
static void emit_efficiency(struct tf_json_writer *json, const struct tf_efficiency *efficiency,
                            bool with_hosts)
{
    if (!efficiency) {
        tf_emit_null(json, "efficiency");
        return;
    }
    tf_emit_open(json, "efficiency", '{');
    tf_emit_real(json, "parallel", efficiency->parallel);
    tf_emit_real(json, "mpi_parallel", efficiency->mpi_parallel);
    tf_emit_real(json, "mpi_communication", efficiency->mpi_communication);
    tf_emit_real(json, "mpi_load_balance", efficiency->mpi_load_balance);
    if (with_hosts) {
        tf_emit_real(json, "mpi_in_host", efficiency->mpi_in_node);
        tf_emit_real(json, "mpi_between_hosts", efficiency->mpi_between_nodes);
    }
    tf_emit_real(json, "openmp_parallel", efficiency->openmp_parallel);
    tf_emit_real(json, "openmp_serialisation", efficiency->openmp_serialisation);
    tf_emit_real(json, "openmp_load_balance", efficiency->openmp_load_balance);
    tf_emit_real(json, "openmp_scheduling", efficiency->openmp_scheduling);
    tf_emit_close(json, '}');
}

/* The figures that a function and a node of the tree have in common. */
static void emit_totals(struct tf_json_writer *json, const struct tf_profile_function *function,
                        const struct tf_call_node *totals)
{
    struct tf_efficiency efficiency = tf_efficiency_of(&totals->time, 0);
    if (totals->flags & TF_NODE_SAMPLED)
        tf_emit_null(json, "calls");
    else
        tf_emit_count(json, "calls", totals->calls);
    tf_emit_count(json, "inclusive_ns", totals->inclusive);
    tf_emit_count(json, "exclusive_ns", totals->exclusive);
    tf_emit_open(json, "estimated", '[');
    if (totals->flags & TF_ESTIMATED_CALLS)
        tf_emit_text(json, NULL, "calls");
    if (totals->flags & TF_ESTIMATED_INCLUSIVE)
        tf_emit_text(json, NULL, "inclusive_ns");
    if (totals->flags & TF_ESTIMATED_EXCLUSIVE)
        tf_emit_text(json, NULL, "exclusive_ns");
    tf_emit_close(json, ']');
    emit_efficiency(json, tf_is_rated(function, &totals->time) ? &efficiency : NULL, false);
}

static void emit_spread(struct tf_json_writer *json, const char *key, struct tf_spread spread)
{
    tf_emit_open(json, key, '{');
    tf_emit_count(json, "least", spread.least);
    tf_emit_count(json, "least_rank", spread.least_rank);
    tf_emit_real(json, "mean", spread.mean);
    tf_emit_count(json, "most", spread.most);
    tf_emit_count(json, "most_rank", spread.most_rank);
    tf_emit_close(json, '}');
}

static void emit_function(struct tf_json_writer *json, const struct tf_profile_function *function,
                          const struct tf_cpu_time *time, const struct tf_function_spread *spread)
{
    tf_emit_text(json, "name", function->name);
    tf_emit_text(json, "file", function->file);
    tf_emit_count(json, "line", function->line);
    tf_emit_text(json, "class", tf_class_name(function->class_));
    tf_emit_text(json, "activity", tf_activity_name(function->activity));
    tf_emit_bool(json, "throttled", function->throttled);
    emit_totals(json, function,
                &(struct tf_call_node){.flags = function->estimated |
                                                (function->sampled ? TF_NODE_SAMPLED : 0),
                                       .calls = function->calls,
                                       .inclusive = function->inclusive,
                                       .exclusive = function->exclusive,
                                       .time = *time});
    if (function->has_error) {
        tf_emit_count(json, "calls_error", function->calls_error);
        tf_emit_count(json, "time_error_ns", function->time_error);
    }
    tf_emit_open(json, "by_rank", '{');
    tf_emit_count(json, "ranks", spread->ranks);
    emit_spread(json, "calls", spread->calls);
    emit_spread(json, "inclusive_ns", spread->inclusive);
    emit_spread(json, "exclusive_ns", spread->exclusive);
    tf_emit_close(json, '}');
}

/* Gives each function's place in the list, to be freed. */
static uint32_t *emit_functions(struct tf_json_writer *json, const struct tf_analysis *analysis,
                                const struct tf_call_tree *tree)
{
    const struct tf_profile *profile = analysis->profile;
    tf_function_list sorted = tf_top_functions(profile);
    struct tf_function_spread *spreads = tf_spread_over_ranks(profile);
    uint32_t *places = tf_allocate(profile->functions.count, sizeof *places);
    memset(places, 0xff, profile->functions.count * sizeof *places);
    for (uint32_t place = 0; place < sorted.count; place++)
        places[sorted.at[place] - profile->functions.at] = place;
    /* One that only passes its time on to its callees is in the tree, but no top function. */
    TF_EACH (node, tree->nodes)
        if (places[node->function] == TF_NONE) {
            places[node->function] = (uint32_t)sorted.count;
            *TF_APPEND(sorted) = &profile->functions.at[node->function];
        }
    tf_emit_open(json, "functions", '[');
    TF_EACH (function, sorted) {
        size_t index = (size_t)(*function - profile->functions.at);
        tf_emit_open(json, NULL, '{');
        emit_function(json, *function, &tree->functions[index], &spreads[index]);
        emit_kept(json, &analysis->overview, (*function)->kept);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    free(spreads);
    free((void *)sorted.at);
    return places;
}

static void emit_call_tree(struct tf_json_writer *json, const struct tf_profile *profile,
                           const struct tf_call_tree *tree, const uint32_t *places)
{
    tf_emit_open(json, "call_tree", '[');
    TF_EACH (node, tree->nodes) {
        tf_emit_open(json, NULL, '{');
        if (node->parent == TF_NONE)
            tf_emit_null(json, "parent");
        else
            tf_emit_count(json, "parent", node->parent);
        tf_emit_count(json, "function", places[node->function]);
        emit_totals(json, &profile->functions.at[node->function], node);
        tf_emit_bool(json, "recursive", node->flags & TF_PATH_RECURSIVE);
        tf_emit_bool(json, "callers_unknown", node->flags & TF_PATH_FLAT);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_outside(struct tf_json_writer *json, const char *key, struct tf_outside outside)
{
    tf_emit_open(json, key, '{');
    tf_emit_count(json, "ns", outside.time);
    tf_emit_bool(json, "estimated", outside.estimated);
    tf_emit_close(json, '}');
}

static void emit_activities(struct tf_json_writer *json, const char *key,
                            const double times[TF_ACTIVITY_N])
{
    tf_emit_open(json, key, '{');
    tf_emit_ns(json, "useful_ns", times[TF_ACTIVITY_USEFUL]);
    tf_emit_ns(json, "mpi_ns", times[TF_ACTIVITY_MPI]);
    tf_emit_ns(json, "openmp_wait_ns", times[TF_ACTIVITY_OPENMP_WAIT]);
    tf_emit_ns(json, "openmp_runtime_ns", times[TF_ACTIVITY_OPENMP_RUNTIME]);
    tf_emit_close(json, '}');
}

static void emit_rank(struct tf_json_writer *json, const struct tf_profile *profile,
                      const struct tf_profile_rank *rank)
{
    struct tf_rank_time time = tf_time_of_rank(rank);
    tf_emit_count(json, "rank", (uint64_t)(rank - profile->ranks.at));
    tf_emit_text(json, "host", rank->host);
    tf_emit_count(json, "start_ns", rank->start);
    tf_emit_count(json, "end_ns", rank->end);
    tf_emit_count(json, "workers", rank->workers);
    emit_activities(json, "main_thread", time.main);
    emit_activities(json, "worker_threads", time.workers);
    tf_emit_real(json, "run_queue_share", tf_run_queue_share(rank));
}

static void emit_ranks(struct tf_json_writer *json, const struct tf_profile *profile)
{
    tf_emit_open(json, "ranks", '[');
    TF_EACH (rank, profile->ranks) {
        if (rank->missing)
            continue;
        tf_emit_open(json, NULL, '{');
        emit_rank(json, profile, rank);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_pair(struct tf_json_writer *json, const char *key, uint64_t first, uint64_t second)
{
    tf_emit_open(json, key, '[');
    tf_emit_count(json, NULL, first);
    tf_emit_count(json, NULL, second);
    tf_emit_close(json, ']');
}

static void emit_traffic(struct tf_json_writer *json, const struct tf_profile *profile)
{
    tf_rank_pairs pairs = tf_pairs_by_traffic(profile);
    tf_emit_open(json, "traffic", '[');
    TF_EACH (pair, pairs) {
        tf_emit_open(json, NULL, '{');
        emit_pair(json, "ranks", pair->ranks[0], pair->ranks[1]);
        emit_pair(json, "messages_from", pair->messages[0], pair->messages[1]);
        emit_pair(json, "bytes_from", pair->bytes[0], pair->bytes[1]);
        tf_emit_count(json, "messages", pair->messages[0] + pair->messages[1]);
        tf_emit_count(json, "bytes", pair->bytes[0] + pair->bytes[1]);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    free(pairs.at);
}

static void emit_intervals(struct tf_json_writer *json, const struct tf_profile *profile)
{
    struct tf_grid grid = tf_grid_of(profile, TF_REPORT_INTERVALS);
    tf_emit_open(json, "intervals", '[');
    for (unsigned i = 0; i < grid.count && grid.length > 0; i++) {
        struct tf_efficiency efficiency;
        bool measured = tf_interval_efficiency(profile, grid, i, &efficiency);
        tf_emit_open(json, NULL, '{');
        tf_emit_ns(json, "from_ns", tf_grid_time(grid, i));
        tf_emit_ns(json, "to_ns", tf_grid_time(grid, i + 1));
        emit_function_name(json, "heaviest_function", profile,
                           tf_heaviest_function(profile, grid, i));
        emit_efficiency(json, measured ? &efficiency : NULL, true);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_windows(struct tf_json_writer *json, const struct tf_profile *profile)
{
    tf_emit_open(json, "windows", '[');
    TF_EACH (window, profile->windows) {
        tf_emit_open(json, NULL, '{');
        tf_emit_count(json, "from_ns", window->from);
        tf_emit_count(json, "to_ns", window->to);
        tf_emit_text(json, "reason", window->slow ? "slow" : "sample");
        tf_emit_count(json, "steps", window->steps);
        tf_emit_bool(json, "on_all_ranks", !tf_window_lacks_ranks(profile, window));
        tf_emit_text(json, "text", tf_describe_window(window).text);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_gaps(struct tf_json_writer *json, const struct tf_findings *found)
{
    tf_emit_open(json, "gaps", '[');
    TF_EACH (gap, found->gaps) {
        tf_emit_open(json, NULL, '{');
        tf_emit_text(json, "text", gap->lack);
        tf_emit_text(json, "advice", gap->advice);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

void tf_print_json_report(const struct tf_analysis *analysis)
{
    const struct tf_profile *profile = analysis->profile;
    struct tf_json_writer json = {.file = stdout, .line_depth = 2};
    struct tf_call_tree tree = tf_merge_paths(profile);
    tf_emit_open(&json, NULL, '{');
    tf_emit_count(&json, "format", FORMAT);
    tf_emit_text(&json, "version", TF_VERSION);
    emit_run(&json, analysis);
    emit_part(&json, analysis);
    emit_findings(&json, analysis);
    tf_emit_waits(&json, analysis);
    emit_efficiency(&json, analysis->overview.is_rated ? &analysis->overview.efficiency : NULL,
                    true);
    uint32_t *places = emit_functions(&json, analysis, &tree);
    emit_call_tree(&json, profile, &tree, places);
    tf_emit_code(&json, analysis, places);
    emit_outside(&json, "outside_regions", tf_time_outside(profile, TF_OUTSIDE_REGIONS));
    emit_outside(&json, "idle", tf_time_outside(profile, TF_OUTSIDE_IDLE));
    emit_ranks(&json, profile);
    emit_traffic(&json, profile);
    emit_intervals(&json, profile);
    emit_windows(&json, profile);
    emit_gaps(&json, &analysis->found);
    tf_emit_close(&json, '}');
    free(places);
    tf_call_tree_free(&tree);
}
