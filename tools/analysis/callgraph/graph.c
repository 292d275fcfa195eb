#include "analysis/callgraph/graph.h"

#include <stdlib.h>
#include <string.h>

static const char *keep(struct tf_graph *graph, const char *text)
{
    uint32_t index = tf_names_add(&graph->texts, text);
    return graph->texts.texts.at[index];
}

uint32_t tf_graph_add(struct tf_graph *graph, const char *name, const char *mangled,
                      const char *file, const char *module)
{
    uint32_t index = (uint32_t)graph->nodes.count;
    uint32_t symbol = tf_names_add(&graph->texts, mangled);
    struct tf_node node = {.name = keep(graph, name),
                           .mangled = keep(graph, mangled),
                           .file = keep(graph, file),
                           .module = keep(graph, module),
                           .namesake = tf_map_get(&graph->by_symbol, symbol)};
    *TF_APPEND(graph->nodes) = node;
    tf_map_put(&graph->by_symbol, symbol, index);
    return index;
}

uint32_t tf_graph_find(struct tf_graph *graph, const char *mangled, const char *file)
{
    uint32_t first = TF_NONE;
    uint32_t first_in_file = TF_NONE;
    for (uint32_t index = tf_map_get(&graph->by_symbol, tf_names_add(&graph->texts, mangled));
         index != TF_NONE; index = graph->nodes.at[index].namesake) {
        first = index;
        if (strcmp(graph->nodes.at[index].file, file) == 0)
            first_in_file = index;
    }
    return first_in_file != TF_NONE ? first_in_file : first;
}

void tf_graph_link(struct tf_graph *graph, uint32_t caller, uint32_t callee, enum tf_edge_kind kind)
{
    uint32_t kinds = tf_map_get(&graph->edges, tf_pair(caller, callee));
    kinds = kinds == TF_NONE ? 0 : kinds;
    if (kinds & 1U << kind)
        return;
    tf_map_put(&graph->edges, tf_pair(caller, callee), kinds | 1U << kind);
    *TF_APPEND(graph->nodes.at[caller].edges[TF_TO_CALLEES]) = (struct tf_edge){callee, kind};
    *TF_APPEND(graph->nodes.at[callee].edges[TF_TO_CALLERS]) = (struct tf_edge){caller, kind};
}

bool tf_node_is_traceable(const struct tf_node *node)
{
    return node->has_code || node->measured || strncmp(node->name, "MPI_", 4) == 0;
}

void tf_graph_free(struct tf_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        free(graph->nodes.at[i].edges[TF_TO_CALLEES].at);
        free(graph->nodes.at[i].edges[TF_TO_CALLERS].at);
    }
    free(graph->nodes.at);
    tf_names_free(&graph->texts);
    tf_map_free(&graph->by_symbol);
    tf_map_free(&graph->edges);
}
