/* The call trees of a rank's locations, and the regions' totals that follow from them.
 *
 * Only a rank with samples, unwound callers or throttled functions has them. On any other, the
 * measured paths are all that there is to say. */
#ifndef TF_FLUSH_TREE_FOREST_H
#define TF_FLUSH_TREE_FOREST_H

#include "flush/state/state.h"
#include "flush/tree/nodes.h"

/* Makes the trees from the measured paths, lets the flush parts add their estimates and then their
 * samples, and corrects the regions' totals. It follows tf_paths_sum, and does not communicate. */
void tf_forest_grow(struct tf_flush *flush);
void tf_forest_free(struct tf_flush *flush);

/* The tree of a location, or null on a rank without trees. That of a location without calls starts
 * as a root with no time: whoever fills it gives the root the thread's wall time, and moves that.
 */
struct tf_nodes *tf_nodes_of(const struct tf_flush *flush, const struct tf_location *location);

struct tf_node_place {
    struct tf_location *location; /* null if there is no such node */
    uint32_t node;
};

/* Where a path of a location with calls is. That may be a caller path, or the thread's root. */
struct tf_node_place tf_node_of_path(const struct tf_flush *flush, tf_ref path);

/* The tree of a location if it says more than its measured paths, or else null. */
const struct tf_nodes *tf_nodes_if_estimated(const struct tf_flush *flush,
                                             const struct tf_location *location);

#endif
