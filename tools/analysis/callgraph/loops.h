/* Finds the loops in one function's flow of control. A jump backwards is not enough of a sign:
 * compilers put rare branches at the end, from where they jump back. */
#ifndef TF_CALLGRAPH_LOOPS_H
#define TF_CALLGRAPH_LOOPS_H

#include <stdbool.h>

#include "common/map.h"

struct tf_instruction {
    uint64_t address;
    uint64_t target; /* of a jump, or 0 */
    bool falls_through;
    bool jumps_anywhere; /* through a register or a table */
};

struct tf_loops {
    uint32_t count;
    uint32_t depth;
    bool has_switch; /* some code can be reached only by a jump to anywhere */
};

/* A loop is known by the index of its header, the instruction at which it is entered. */
struct tf_nesting {
    uint32_t loop;  /* the innermost that holds this instruction, or TF_NONE */
    uint32_t outer; /* for a header: the loop around its own, or TF_NONE */
};

/* `code` is by rising address and starts at the entry. Padding is left out. `nesting` is null, or
 * gets `count` + 1 entries: the last stands for the jumps to anywhere, and may be a header too. */
struct tf_loops tf_loops_find(const struct tf_instruction *code, uint32_t count,
                              struct tf_nesting *nesting);

/* The index of the first instruction at or after `address`, or `count`. */
uint32_t tf_instruction_from(const struct tf_instruction *code, uint32_t count, uint64_t address);

#endif
