#include "analysis/callgraph/measured.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/call_tree.h"
#include "common/command.h"
#include "read/profile/load.h"

struct merger {
    struct tf_graph *graph;
    const struct tf_profile *profile;
    struct tf_call_tree tree;
    uint32_t *node_of; /* by the profile's function; TF_NONE for what no rule can name */
};

static struct tf_node *node_at(const struct merger *merger, uint32_t function)
{
    uint32_t node = merger->node_of[function];
    return node == TF_NONE ? NULL : &merger->graph->nodes.at[node];
}

static uint32_t find_or_add(struct tf_graph *graph, const struct tf_profile_function *function)
{
    const char *symbol = *function->mangled ? function->mangled : function->name;
    /* A user's region may have a function's name, and is another thing all the same. */
    uint32_t node =
        function->class_ == TF_CLASS_USER ? TF_NONE : tf_graph_find(graph, symbol, function->file);
    return node != TF_NONE ? node : tf_graph_add(graph, function->name, symbol, function->file, "");
}

static void set_efficiencies(double *figures, const struct tf_cpu_time *time)
{
    struct tf_efficiency efficiency = tf_efficiency_of(time, 0);
    figures[TF_FIGURE_PARALLEL] = efficiency.parallel;
    figures[TF_FIGURE_MPI_PARALLEL] = efficiency.mpi_parallel;
    figures[TF_FIGURE_MPI_COMMUNICATION] = efficiency.mpi_communication;
    figures[TF_FIGURE_MPI_BALANCE] = efficiency.mpi_load_balance;
    figures[TF_FIGURE_OPENMP_PARALLEL] = efficiency.openmp_parallel;
    figures[TF_FIGURE_OPENMP_SERIALISATION] = efficiency.openmp_serialisation;
    figures[TF_FIGURE_OPENMP_BALANCE] = efficiency.openmp_load_balance;
    figures[TF_FIGURE_OPENMP_SCHEDULING] = efficiency.openmp_scheduling;
    for (unsigned figure = TF_FIGURE_PARALLEL; time->ranks == 0 && figure < TF_FIGURE_N; figure++)
        figures[figure] = NAN;
}

static void add_functions(struct merger *merger)
{
    size_t known = 0;
    size_t unknown = 0;
    for (uint32_t i = 0; i < merger->profile->functions.count; i++) {
        const struct tf_profile_function *function = &merger->profile->functions.at[i];
        merger->node_of[i] = TF_NONE;
        if (function->class_ == TF_CLASS_OPENMP || !(function->calls || function->inclusive))
            continue;
        merger->node_of[i] = find_or_add(merger->graph, function);
        struct tf_node *node = node_at(merger, i);
        if (function->class_ == TF_CLASS_FUNCTION)
            ++*(node->has_code ? &known : &unknown);
        node->measured = true;
        node->throttled |= function->throttled;
        double *figures = node->figures;
        figures[TF_FIGURE_CALLS] += (double)function->calls;
        figures[TF_FIGURE_INCLUSIVE_TIME] += (double)function->inclusive;
        figures[TF_FIGURE_EXCLUSIVE_TIME] += (double)function->exclusive;
        figures[TF_FIGURE_TIME_PER_CALL] =
            function->calls ? figures[TF_FIGURE_INCLUSIVE_TIME] / figures[TF_FIGURE_CALLS] : NAN;
        set_efficiencies(figures, &merger->tree.functions[i]);
    }
    if (unknown > known)
        tf_warn("%zu of the %zu functions in the profile of %s are not in this binary or its "
                "libraries; is it the same program?",
                unknown, known + unknown, merger->profile->program);
}

/* The time that passed while it ran: the most that one thread spent in it. */
static void add_elapsed(const struct merger *merger, const struct tf_profile_thread *thread,
                        double *sums)
{
    TF_EACH (path, thread->paths)
        sums[path->function] += path->flags & TF_PATH_RECURSIVE ? 0 : (double)path->inclusive;
    TF_EACH (path, thread->paths) {
        struct tf_node *node = node_at(merger, path->function);
        if (node && thread->counts)
            node->figures[TF_FIGURE_ELAPSED_TIME] =
                fmax(node->figures[TF_FIGURE_ELAPSED_TIME], sums[path->function]);
        sums[path->function] = 0;
    }
}

static void add_mpi_calls(const struct merger *merger)
{
    double *beneath = tf_allocate(merger->tree.nodes.count, sizeof *beneath);
    for (size_t i = merger->tree.nodes.count; i--;) {
        const struct tf_call_node *path = &merger->tree.nodes.at[i];
        if (merger->profile->functions.at[path->function].activity == TF_ACTIVITY_MPI)
            beneath[i] += (double)path->calls;
        if (path->parent != TF_NONE)
            beneath[path->parent] += beneath[i];
        struct tf_node *node = node_at(merger, path->function);
        if (node && !(path->flags & TF_PATH_RECURSIVE))
            node->figures[TF_FIGURE_MPI_CALLS] += beneath[i];
    }
    free(beneath);
}

struct measured_call {
    uint32_t caller, callee;
};

static int by_caller(const void *left, const void *right)
{
    const struct measured_call *a = left;
    const struct measured_call *b = right;
    TF_ORDER_BY(a->caller, b->caller);
    TF_ORDER_BY(a->callee, b->callee);
    return 0;
}

/* Marks with `caller + 1` whatever the code lets a run show right beneath the caller: its callees,
 * those of functions that were not recorded, and the targets of tail calls. */
static void mark_explained(const struct tf_graph *graph, uint32_t caller, uint32_t *marks,
                           uint32_t *queue)
{
    size_t count = 0;
    queue[count++] = caller;
    for (size_t i = 0; i < count; i++) {
        const struct tf_node *node = &graph->nodes.at[queue[i]];
        bool transparent = i == 0 || !node->measured || node->throttled;
        TF_EACH (edge, node->edges[TF_TO_CALLEES]) {
            if (marks[edge->other] == caller + 1 || edge->kind == TF_EDGE_MISSED ||
                !(transparent || edge->kind == TF_EDGE_TAIL))
                continue;
            marks[edge->other] = caller + 1;
            queue[count++] = edge->other;
        }
    }
}

static void add_missed(struct tf_graph *graph, struct measured_call *calls, size_t count)
{
    uint32_t *marks = tf_allocate(graph->nodes.count, sizeof *marks);
    uint32_t *queue = tf_allocate(graph->nodes.count + 1, sizeof *queue);
    tf_sort(calls, count, sizeof *calls, by_caller);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || calls[i].caller != calls[i - 1].caller)
            mark_explained(graph, calls[i].caller, marks, queue);
        if (marks[calls[i].callee] != calls[i].caller + 1)
            tf_graph_link(graph, calls[i].caller, calls[i].callee, TF_EDGE_MISSED);
    }
    free(queue);
    free(marks);
}

/* Regions of the user's are in no code, so a call is judged from the nearest function above it.
 * They get their edges last, lest those explain a call that the code does not. */
static void add_edges(const struct merger *merger)
{
    const struct tf_call_node *paths = merger->tree.nodes.at;
    size_t path_count = merger->tree.nodes.count;
    struct {
        uint32_t node;
        uint32_t function;
    } *nearest = tf_allocate(path_count, sizeof *nearest);
    struct measured_call *calls = tf_allocate(path_count, sizeof *calls);
    struct measured_call *regions = tf_allocate(path_count, sizeof *regions);
    size_t call_count = 0;
    size_t region_count = 0;
    for (size_t i = 0; i < path_count; i++) {
        nearest[i].node = nearest[i].function = TF_NONE;
        if (paths[i].parent != TF_NONE)
            nearest[i] = nearest[paths[i].parent];
        uint32_t node = merger->node_of[paths[i].function];
        if (node == TF_NONE)
            continue;
        bool is_user = merger->profile->functions.at[paths[i].function].class_ == TF_CLASS_USER;
        if (nearest[i].node != TF_NONE && (is_user || nearest[i].node != nearest[i].function))
            regions[region_count++] = (struct measured_call){nearest[i].node, node};
        if (!is_user && nearest[i].function != TF_NONE)
            calls[call_count++] = (struct measured_call){nearest[i].function, node};
        nearest[i].node = node;
        nearest[i].function = is_user ? nearest[i].function : node;
    }
    add_missed(merger->graph, calls, call_count);
    for (size_t i = 0; i < region_count; i++)
        tf_graph_link(merger->graph, regions[i].caller, regions[i].callee, TF_EDGE_CALL);
    free(regions);
    free(calls);
    free(nearest);
}

bool tf_graph_read_profile(struct tf_graph *graph, const char *directory)
{
    struct tf_profile *profile = tf_profile_load(directory);
    if (!profile)
        return false;
    struct merger merger = {graph, profile, tf_merge_paths(profile),
                            tf_allocate(profile->functions.count, sizeof *merger.node_of)};
    add_functions(&merger);
    double *sums = tf_allocate(profile->functions.count, sizeof *sums);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            add_elapsed(&merger, thread, sums);
    free(sums);
    add_mpi_calls(&merger);
    add_edges(&merger);
    free(merger.node_of);
    tf_call_tree_free(&merger.tree);
    tf_profile_free(profile);
    return true;
}
