/* A program's call graph: what its code says, and what a run of it measured. */
#ifndef TF_CALLGRAPH_GRAPH_H
#define TF_CALLGRAPH_GRAPH_H

#include <stdbool.h>

#include "common/map.h"

enum tf_edge_kind {
    TF_EDGE_CALL,
    TF_EDGE_TAIL,
    TF_EDGE_MISSED, /* in the profile but not in the code: an indirect call */
};

struct tf_edge {
    uint32_t other;
    enum tf_edge_kind kind;
};

enum tf_direction { TF_TO_CALLEES, TF_TO_CALLERS };

/* The first come from the code, and the others from a profile. */
enum tf_figure {
    TF_FIGURE_INSTRUCTIONS,
    TF_FIGURE_LOOPS,
    TF_FIGURE_LOOP_DEPTH,
    TF_FIGURE_UNRESOLVED_CALLS,
    TF_FIGURE_CALLS,
    TF_FIGURE_ELAPSED_TIME,
    TF_FIGURE_INCLUSIVE_TIME,
    TF_FIGURE_EXCLUSIVE_TIME,
    TF_FIGURE_TIME_PER_CALL,
    TF_FIGURE_MPI_CALLS,
    TF_FIGURE_PARALLEL,
    TF_FIGURE_MPI_PARALLEL,
    TF_FIGURE_MPI_COMMUNICATION,
    TF_FIGURE_MPI_BALANCE,
    TF_FIGURE_OPENMP_PARALLEL,
    TF_FIGURE_OPENMP_SERIALISATION,
    TF_FIGURE_OPENMP_BALANCE,
    TF_FIGURE_OPENMP_SCHEDULING,
    TF_FIGURE_N
};

/* A function, or a region of the user's. Its texts belong to the graph, and none is null. */
struct tf_node {
    const char *name;
    const char *mangled;
    const char *file;
    const char *module;
    bool has_code; /* it was disassembled */
    bool measured;
    bool throttled;
    double figures[TF_FIGURE_N];
    TF_ARRAY(struct tf_edge) edges[2]; /* by direction */
    uint32_t namesake;                 /* the node before it with the same symbol, or TF_NONE */
};

/* Starts zeroed. */
struct tf_graph {
    TF_ARRAY(struct tf_node) nodes;
    struct tf_names texts;
    struct tf_map by_symbol; /* the text's index to the latest node */
    struct tf_map edges;     /* a pair of nodes to the kinds of edge between them, as bits */
};

uint32_t tf_graph_add(struct tf_graph *graph, const char *name, const char *mangled,
                      const char *file, const char *module);

/* Static functions can share a symbol: the one in `file` is preferred. TF_NONE if there is none. */
uint32_t tf_graph_find(struct tf_graph *graph, const char *mangled, const char *file);

void tf_graph_link(struct tf_graph *graph, uint32_t caller, uint32_t callee,
                   enum tf_edge_kind kind);

/* Whether a rule for it could take effect. The functions of system libraries, MPI's apart, serve
 * only as the ends of call paths. */
bool tf_node_is_traceable(const struct tf_node *node);

void tf_graph_free(struct tf_graph *graph);

#endif
