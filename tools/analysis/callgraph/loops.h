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

/* `code` is by rising address and starts at the entry. Padding is left out. */
struct tf_loops tf_loops_find(const struct tf_instruction *code, uint32_t count);

#endif
