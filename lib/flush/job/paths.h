/* The call paths of one thread, checked, and with the calls that are still open added in.
 *
 * A program's thread may have *caller paths*: functions that were found by unwinding from an MPI or
 * OpenMP call, and stand above that. Their regions have the class TF_CLASS_SAMPLE in the image, and
 * they have no calls and no time. */
#ifndef TF_FLUSH_JOB_PATHS_H
#define TF_FLUSH_JOB_PATHS_H

#include "flush/job/regions.h"

#define TF_PATH_OPEN 4U /* beside enum tf_path_flags: a call on it was open at the end */

struct tf_paths {
    struct tf_flush *flush;
    tf_ref *refs; /* parents before their children; without the root */
    uint32_t count;
    uint32_t *by_ref;     /* positions, in the order of their refs */
    struct tf_table open; /* from a ref to the ticks of its open calls */
    uint64_t top;         /* the path that the thread was on at the end */
    uint64_t last_ticks;  /* from its last event to the end */
    uint64_t outside_ns;  /* in no region */
    uint64_t vacant_ns;   /* between one owner and the next */
    tf_ref root;
    bool has_callers;
    /* Of struct tf_path_totals, if caller paths were left out. `refs` and `by_ref` are null then.
     */
    struct tf_table merged;
};

struct tf_path_totals {
    const struct tf_region_use *region;
    uint32_t parent; /* an earlier position, or TF_NONE */
    uint32_t flags;
    bool is_caller;
    uint64_t calls, inclusive_ns, exclusive_ns;
};

/* What was measured: caller paths are left out, and paths that then coincide are one. */
void tf_paths_open(struct tf_paths *paths, struct tf_flush *flush,
                   const struct tf_location *location);
void tf_paths_open_with_callers(struct tf_paths *paths, struct tf_flush *flush,
                                const struct tf_location *location);
void tf_paths_close(struct tf_paths *paths);

/* `position` is below `count`. It is also the path's position in the profile. */
struct tf_path_totals tf_paths_get(const struct tf_paths *paths, uint32_t position);

/* Adds the paths of the program's threads and devices to the regions' totals and to their
 * locations. */
void tf_paths_sum(struct tf_flush *flush);

#endif
