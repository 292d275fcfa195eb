/* Reads x86-64 code for its calls, its size and its loops. */
#ifndef TF_CALLGRAPH_DISASSEMBLE_H
#define TF_CALLGRAPH_DISASSEMBLE_H

#include "analysis/callgraph/binary.h"
#include "analysis/callgraph/loops.h"

typedef TF_ARRAY(struct tf_instruction) tf_instructions;

/* An imported function that is not in `exports` gets a node without code, and an entry there.
 * False if the disassembler cannot be started. */
bool tf_disassemble(const struct tf_binary *binary, struct tf_graph *graph, struct tf_map *exports);

/* The flow of control in one function, of a binary that is open but was not read. Free `at`. */
tf_instructions tf_disassemble_flow(const struct tf_binary *binary, uint64_t address,
                                    uint64_t size);

#endif
