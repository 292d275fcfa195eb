/* The static call graph of a program and the libraries that it loads at start-up. */
#ifndef TF_CALLGRAPH_CODE_H
#define TF_CALLGRAPH_CODE_H

#include "analysis/callgraph/graph.h"

/* Libraries of the system, of compilers and of MPI are not looked into, unless they are
 * instrumented or their file name matches `also`, a glob or null. False after a message. */
bool tf_graph_read_code(struct tf_graph *graph, const char *program, const char *also);

#endif
