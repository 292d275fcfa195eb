/* Merges a run's profile into a call graph: its figures, and the calls that the code hides. */
#ifndef TF_CALLGRAPH_MEASURED_H
#define TF_CALLGRAPH_MEASURED_H

#include "analysis/callgraph/graph.h"

/* False after a message. */
bool tf_graph_read_profile(struct tf_graph *graph, const char *directory);

#endif
