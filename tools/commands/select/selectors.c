#include "commands/select/selectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "settings/name.h"

static bool passes(const struct tf_arguments *arguments, double value)
{
    if (value == arguments->number)
        return arguments->comparison & TF_EQUAL;
    return arguments->comparison & (value < arguments->number ? TF_LESS : TF_GREATER);
}

static bool matches(const struct tf_arguments *arguments, const char *text, size_t length)
{
    char *copy = tf_format("%.*s", (int)length, text);
    bool found = regexec(arguments->regex, copy, 0, NULL, 0) == 0;
    free(copy);
    return found;
}

/* ".*init.*" is not meant to find every function that takes an initializer_list. */
static bool by_name(const struct tf_application *application, const struct tf_node *node)
{
    const struct tf_arguments *arguments = application->arguments;
    if (arguments->names_symbol && matches(arguments, node->mangled, strlen(node->mangled)))
        return true;
    struct tf_name_forms forms = tf_name_forms(node->name);
    for (unsigned i = 0; i < forms.count; i++)
        if ((arguments->names_parameters || i + 1 == forms.count) &&
            matches(arguments, forms.at[i].text, forms.at[i].length))
            return true;
    return false;
}

static bool by_path(const struct tf_application *application, const struct tf_node *node)
{
    return *node->file && matches(application->arguments, node->file, strlen(node->file));
}

static bool by_module(const struct tf_application *application, const struct tf_node *node)
{
    return *node->module && matches(application->arguments, node->module, strlen(node->module));
}

static bool in_system_header(const struct tf_application *application, const struct tf_node *node)
{
    (void)application;
    return strstr(node->file, "/usr/include/") || strstr(node->file, "/include/c++/");
}

static bool by_figure(const struct tf_application *application, const struct tf_node *node)
{
    const struct tf_selector *selector = application->selector;
    double value = node->figures[selector->variant];
    if (!(selector->needs_profile ? node->measured : node->has_code) || isnan(value))
        return false;
    return selector->parameters == TF_TAKES_NOTHING ? value > 0
                                                    : passes(application->arguments, value);
}

static bool has_metrics(const struct tf_application *application, const struct tf_node *node)
{
    (void)application;
    return node->measured;
}

static bool throttled(const struct tf_application *application, const struct tf_node *node)
{
    (void)application;
    return node->throttled;
}

/* A breadth-first search. The nodes reached are in `queue`, the nearest first. */
struct graph_walk {
    const struct tf_application *application;
    uint32_t *distances; /* plus 1; 0 if not reached */
    uint32_t *queue;
    size_t count;
};

static struct graph_walk walk_begin(const struct tf_application *application)
{
    size_t count = application->graph->nodes.count;
    return (struct graph_walk){application, tf_allocate(count, sizeof(uint32_t)),
                               tf_allocate(count, sizeof(uint32_t)), 0};
}

static void walk_reach(struct graph_walk *walk, size_t node, uint32_t distance)
{
    if (walk->distances[node])
        return;
    walk->distances[node] = distance + 1;
    walk->queue[walk->count++] = (uint32_t)node;
}

static void walk_step(struct graph_walk *walk, size_t node, unsigned direction, uint32_t distance)
{
    const struct tf_node *from = &walk->application->graph->nodes.at[node];
    for (size_t i = 0; i < from->edges[direction].count; i++) {
        const struct tf_edge *edge = &from->edges[direction].at[i];
        if (edge->kind != TF_EDGE_MISSED || walk->application->with_missed)
            walk_reach(walk, edge->other, distance);
    }
}

static void walk_on(struct graph_walk *walk, unsigned direction, double depth)
{
    for (size_t i = 0; i < walk->count && walk->distances[walk->queue[i]] <= depth; i++)
        walk_step(walk, walk->queue[i], direction, walk->distances[walk->queue[i]]);
}

static void walk_end(struct graph_walk *walk)
{
    free(walk->distances);
    free(walk->queue);
}

/* Adds what is at most `depth` calls away from the set. */
static void spread(const struct tf_application *application, const bool *set, bool with_itself,
                   double depth, bool *result)
{
    unsigned direction = application->selector->variant;
    struct graph_walk walk = walk_begin(application);
    for (size_t node = 0; node < application->graph->nodes.count; node++) {
        if (set[node] && with_itself)
            walk_reach(&walk, node, 0);
        else if (set[node] && depth >= 1)
            walk_step(&walk, node, direction, 1);
    }
    walk_on(&walk, direction, depth);
    for (size_t i = 0; i < walk.count; i++)
        result[walk.queue[i]] = true;
    walk_end(&walk);
}

static void on_call_path(const struct tf_application *application, bool *result)
{
    double depth = application->arguments->number;
    spread(application, application->inputs[0], true, isnan(depth) ? INFINITY : depth, result);
}

static void neighbours(const struct tf_application *application, bool *result)
{
    double depth = application->arguments->number;
    spread(application, application->inputs[0], false, isnan(depth) ? 1 : depth, result);
}

static void common_caller(const struct tf_application *application, bool *result)
{
    size_t count = application->graph->nodes.count;
    bool *second = tf_allocate(count, sizeof *second);
    spread(application, application->inputs[0], false, INFINITY, result);
    spread(application, application->inputs[1], false, INFINITY, second);
    for (size_t node = 0; node < count; node++)
        result[node] &= second[node];
    free(second);
}

static void call_depth(const struct tf_application *application, bool *result)
{
    const struct tf_node *nodes = application->graph->nodes.at;
    size_t count = application->graph->nodes.count;
    struct graph_walk walk = walk_begin(application);
    for (size_t node = 0; node < count; node++)
        if (strcmp(nodes[node].mangled, "main") == 0)
            walk_reach(&walk, node, 0);
    bool is_library = walk.count == 0;
    for (size_t node = 0; is_library && node < count; node++)
        if (!nodes[node].edges[TF_TO_CALLERS].count)
            walk_reach(&walk, node, 0);
    walk_on(&walk, TF_TO_CALLEES, INFINITY);
    for (size_t i = 0; i < walk.count; i++) {
        uint32_t node = walk.queue[i];
        result[node] = application->inputs[0][node] &&
                       passes(application->arguments, walk.distances[node] - 1);
    }
    walk_end(&walk);
}

/* Each search stops once its sum has passed the number, so a large graph is not walked whole from
 * every node. */
static void inclusive_instructions(const struct tf_application *application, bool *result)
{
    const struct tf_node *nodes = application->graph->nodes.at;
    struct graph_walk walk = walk_begin(application);
    for (size_t node = 0; node < application->graph->nodes.count; node++) {
        if (!application->inputs[0][node] || !nodes[node].has_code)
            continue;
        double sum = 0;
        walk_reach(&walk, node, 0);
        for (size_t i = 0; i < walk.count && sum <= application->arguments->number; i++) {
            sum += nodes[walk.queue[i]].figures[TF_FIGURE_INSTRUCTIONS];
            walk_step(&walk, walk.queue[i], TF_TO_CALLEES, 0);
        }
        result[node] = passes(application->arguments, sum);
        while (walk.count)
            walk.distances[walk.queue[--walk.count]] = 0;
    }
    walk_end(&walk);
}

enum { JOIN, INTERSECT, SUBTRACT };

static void combine(const struct tf_application *application, bool *result)
{
    unsigned operation = application->selector->variant;
    for (size_t node = 0; node < application->graph->nodes.count; node++) {
        bool left = application->inputs[0][node];
        bool right = application->inputs[1][node];
        result[node] =
            operation == JOIN ? left || right : left && right == (operation == INTERSECT);
    }
}

#define TEST(name, takes, profile, test) {name, TF_TAKES_##takes, 1, profile, test, NULL, 0}
#define FIGURE(name, takes, figure)                                                                \
    {name, TF_TAKES_##takes,  1, TF_FIGURE_##figure >= TF_FIGURE_CALLS, by_figure,                 \
     NULL, TF_FIGURE_##figure}
#define SEARCH(name, takes, inputs, search, variant)                                               \
    {name, TF_TAKES_##takes, inputs, false, NULL, search, variant}

const struct tf_selector tf_selectors[] = {
    TEST("by_name", NAME, false, by_name),
    TEST("by_path", PATH, false, by_path),
    TEST("by_module", PATH, false, by_module),
    TEST("in_system_header", NOTHING, false, in_system_header),
    SEARCH("on_call_path_to", DEPTH, 1, on_call_path, TF_TO_CALLERS),
    SEARCH("on_call_path_from", DEPTH, 1, on_call_path, TF_TO_CALLEES),
    SEARCH("callers", DEPTH, 1, neighbours, TF_TO_CALLERS),
    SEARCH("callees", DEPTH, 1, neighbours, TF_TO_CALLEES),
    SEARCH("common_caller", NOTHING, 2, common_caller, TF_TO_CALLERS),
    SEARCH("call_depth", COMPARISON, 1, call_depth, 0),
    SEARCH("min_call_depth", COMPARISON, 1, call_depth, 0),
    FIGURE("instruction_count", COMPARISON, INSTRUCTIONS),
    SEARCH("inclusive_instruction_count", COMPARISON, 1, inclusive_instructions, 0),
    FIGURE("has_loops", NOTHING, LOOPS),
    FIGURE("loop_count", COMPARISON, LOOPS),
    FIGURE("loop_depth", COMPARISON, LOOP_DEPTH),
    FIGURE("contains_unresolved_calls", NOTHING, UNRESOLVED_CALLS),
    TEST("has_metrics", NOTHING, true, has_metrics),
    TEST("throttled", NOTHING, true, throttled),
    FIGURE("calls", COMPARISON, CALLS),
    FIGURE("mpi_calls", COMPARISON, MPI_CALLS),
    FIGURE("elapsed_time", TIME, ELAPSED_TIME),
    FIGURE("inclusive_time", TIME, INCLUSIVE_TIME),
    FIGURE("exclusive_time", TIME, EXCLUSIVE_TIME),
    FIGURE("time_per_call", TIME, TIME_PER_CALL),
    FIGURE("parallel_efficiency", SHARE, PARALLEL),
    FIGURE("mpi_parallel_efficiency", SHARE, MPI_PARALLEL),
    FIGURE("mpi_comm_efficiency", SHARE, MPI_COMMUNICATION),
    FIGURE("mpi_load_balance", SHARE, MPI_BALANCE),
    FIGURE("omp_parallel_efficiency", SHARE, OPENMP_PARALLEL),
    FIGURE("omp_serialization_efficiency", SHARE, OPENMP_SERIALISATION),
    FIGURE("omp_load_balance", SHARE, OPENMP_BALANCE),
    FIGURE("omp_scheduling_efficiency", SHARE, OPENMP_SCHEDULING),
    SEARCH("join", NOTHING, 2, combine, JOIN),
    SEARCH("intersect", NOTHING, 2, combine, INTERSECT),
    SEARCH("subtract", NOTHING, 2, combine, SUBTRACT),
    {0},
};

void tf_selector_apply(const struct tf_application *application, bool *result)
{
    const struct tf_selector *selector = application->selector;
    if (selector->fills) {
        selector->fills(application, result);
        return;
    }
    for (size_t node = 0; node < application->graph->nodes.count; node++)
        result[node] = application->inputs[0][node] &&
                       selector->keeps(application, &application->graph->nodes.at[node]);
}
