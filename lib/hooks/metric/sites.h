/* The call paths that spend time in files or keep memory: see image/machine.h. The monitor thread
 * tallies a fixed number of them, and copies into the image only those that matter. */
#ifndef TF_HOOKS_METRIC_SITES_H
#define TF_HOOKS_METRIC_SITES_H

#include "image/machine.h"
#include "monitor/stacks/frames.h"
#include "record/core/thread.h"

/* A thread's innermost recorded call. Zeros stand for none. */
struct tf_site_anchor {
    const struct tf_path *path;
    uintptr_t sp;
    bool is_waiting; /* its time is not useful */
};

/* On any thread. `thread` may be null, and it may be running. */
struct tf_site_anchor tf_site_anchor_of(const struct tf_thread_state *thread);

struct tf_site_tally;

/* At start-up. */
void tf_sites_start(struct tf_machine *machine);

/* A look lies between these two. */
void tf_sites_begin(uint64_t ticks);
void tf_sites_end(void);

/* The site of a stack, which may be null. Null if there is no room. It stays that site until a look
 * ends in which it has got nothing. */
struct tf_site_tally *tf_site_of(enum tf_site_kind kind, struct tf_site_anchor anchor,
                                 const struct tf_stack_copy *stack);

/* The same, but null also unless the stack is inside one of the C library's functions for files,
 * and outside MPI. */
struct tf_site_tally *tf_site_in_files(const struct tf_stack_copy *stack);

/* Adds to what it keeps at this look. */
void tf_site_keep(struct tf_site_tally *site, uint64_t bytes);

/* `file` is the name of the one that it was blocked in, or "" if that is not known; or null if it
 * was running. */
void tf_site_spend(struct tf_site_tally *site, uint64_t ns, const char *file);

/* For slots that keep the least of the values that they get, one at each look. */
void tf_slots_note_least(float slots[TF_MACHINE_SLOTS], uint64_t value);

#endif
