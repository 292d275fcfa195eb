/* The loops that samples fell in: found in the machine code, and then placed in the source. What a
 * compiler has made of one loop, such as a vectorised and a scalar version, is one loop again. */
#ifndef TF_LINES_HOT_LOOPS_H
#define TF_LINES_HOT_LOOPS_H

#include "analysis/lines/module_file.h"
#include "analysis/lines/places.h"

struct tf_hot_loop {
    uint32_t function, module;
    uint32_t outer;       /* the loop around it, which is earlier in the list; or TF_NONE */
    uint32_t depth;       /* how many are around it */
    uint32_t scope;       /* TF_NONE without debug information, and then the next three are unset */
    uint32_t caller;      /* the site at which its scope was inlined, or TF_NONE */
    uint32_t first, last; /* lines */
    uint64_t low, high;   /* its first and last instruction, in the module's file */
    uint64_t time, samples; /* with the loops inside it, but without what it calls */
    uint64_t own_time;      /* in no loop inside it */
};

typedef TF_ARRAY(struct tf_hot_loop) tf_loop_list;

/* Adds the loops around `count` addresses of a function, which rise and are all in `file`. */
void tf_add_hot_loops(tf_loop_list *loops, struct tf_source_places *places,
                      const struct tf_module_file *file, uint32_t function,
                      const struct tf_profile_code *addresses, size_t count);

/* Puts each loop before those inside it, and the heavier of two neighbours first. */
void tf_order_hot_loops(tf_loop_list *loops);

#endif
