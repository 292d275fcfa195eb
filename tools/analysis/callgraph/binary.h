/* One executable or shared library: its functions, its code, and what it imports and exports. */
#ifndef TF_CALLGRAPH_BINARY_H
#define TF_CALLGRAPH_BINARY_H

#include <gelf.h>

#include "analysis/callgraph/graph.h"

/* A stretch of code. A node has several if the compiler split or cloned its function. */
struct tf_piece {
    uint64_t start, size;
    uint32_t node;
};

struct tf_binary {
    const char *path;
    Elf *elf;
    TF_ARRAY(struct tf_piece) pieces;
    struct tf_map node_at;   /* by the start of a piece */
    struct tf_map import_at; /* by the address of a GOT slot: an index into `imports` */
    TF_ARRAY(const char *) imports;
};

/* Both return false with a reason that is not to be freed. */
bool tf_binary_open(struct tf_binary *binary, const char *path, const char **reason);
/* Adds a node for each function. `exports` maps an exported symbol, by its index in the graph's
 * texts, to its node; earlier entries stay, as with the dynamic loader. */
bool tf_binary_read(struct tf_binary *binary, struct tf_graph *graph, struct tf_map *exports,
                    const char **reason);

bool tf_binary_is_instrumented(const struct tf_binary *binary);

/* The code from `address` on, and in `*size` how much of it there is. Null if there is none. */
const uint8_t *tf_binary_code(const struct tf_binary *binary, uint64_t address, size_t *size);

void tf_binary_close(struct tf_binary *binary);

#endif
