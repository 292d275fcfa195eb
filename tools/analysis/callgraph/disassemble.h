/* Reads x86-64 code for its calls, its size and its loops. */
#ifndef TF_CALLGRAPH_DISASSEMBLE_H
#define TF_CALLGRAPH_DISASSEMBLE_H

#include "analysis/callgraph/binary.h"

/* An imported function that is not in `exports` gets a node without code, and an entry there.
 * False if the disassembler cannot be started. */
bool tf_disassemble(const struct tf_binary *binary, struct tf_graph *graph, struct tf_map *exports);

#endif
