/* The samples that tracefit's archives draw beside a thread, on a location of their own. They cover
 * time that the thread's location has too, so totals from a timeline read them first, and then hang
 * them beneath whatever call the thread is in. */
#ifndef TF_PROFILE_DRAWN_H
#define TF_PROFILE_DRAWN_H

#include "read/archive/archive.h"
#include "read/profile/profile.h"

struct tf_drawn_change {
    uint64_t time;     /* from the start of the part, and within it */
    uint32_t function; /* that is entered, or TF_NONE where the innermost is left */
};

typedef TF_ARRAY(struct tf_drawn_change) tf_drawn_changes;

/* A place in the changes. Start with zeros, and free `stack.at`. */
struct tf_drawn_cursor {
    const tf_drawn_changes *changes;
    size_t next;
    TF_ARRAY(uint32_t) stack; /* of functions, the outermost first */
    size_t first;             /* those before it do not count */
};

bool tf_holds_samples(const struct tf_archive *archive, const struct tf_archive_location *location);

/* The number of the thread that it is beside, or TF_NONE. */
uint32_t tf_sampled_thread(const struct tf_archive *archive,
                           const struct tf_archive_location *location);

/* Whether it holds those of a thread that has a location too. */
bool tf_is_beside_a_thread(const struct tf_archive *archive,
                           const struct tf_archive_location *location);

/* For each location, the samples beside it. `ranks` is null for all. */
tf_drawn_changes *tf_drawn_read(struct tf_archive *archive, const struct tf_profile_part *part,
                                const struct tf_ranges *ranks);
void tf_drawn_free(const struct tf_archive *archive, tf_drawn_changes *all);

void tf_drawn_start(struct tf_drawn_cursor *cursor, const tf_drawn_changes *changes);

/* Sets the cursor's stack to that at `from`, and says how long that lasts, up to `to`. */
uint64_t tf_drawn_seek(struct tf_drawn_cursor *cursor, uint64_t from, uint64_t to);

/* Gives what the samples cover from `from` to `to` to paths beneath `parent`, which may be TF_NONE.
 * `known` finds a path by its parent and function. Returns how much that is. */
uint64_t tf_drawn_graft(struct tf_drawn_cursor *cursor, struct tf_profile_thread *thread,
                        struct tf_map *known, uint32_t parent, uint64_t from, uint64_t to);

#endif
