/* A scope is an open invocation that a `within` lists. Rules count anew in each.
 *
 * A thread's scopes form a stack, from tf_thread_state.scope down. A scope closes with the frame of
 * its call, however that ends. The stack of an OpenMP worker rests on its master's, which does not
 * change before the join. `state` is claimed throughout. */
#ifndef TF_RECORD_SELECTIVE_SCOPES_H
#define TF_RECORD_SELECTIVE_SCOPES_H

#include "buffer/tables.h"
#include "record/core/thread.h"

/* How an entry begins that lies in the hash table of paths, in place of a path. */
struct tf_entry_head {
    uint64_t key;
    tf_ref parent, chain;
};

/* One rule's count of one region's invocations. */
struct tf_tally {
    uint64_t count;
    uint64_t ending_cycle; /* the cycle that the open invocation ends, or 0 */
};

struct tf_scope {
    struct tf_entry_head head;
    const struct tf_frame *frame; /* null until tf_scopes_bind */
    uint64_t signature;           /* of the outer rule, which a reload may free */
    uint64_t serial;              /* rises with each scope that this entry holds */
    uint64_t cycles_done;         /* whose actions have been taken; workers change it too */
    tf_ref below;
    uint32_t depth; /* from 1 */
    bool is_last;   /* no later invocation is listed, for this `within` or one further out */
};

/* The thread's entry for a depth of scopes and a region, or null if there is no room. It is zeros
 * at first, but for its head. The depth 0 is the whole run, and is the caller's to use. */
void *tf_scope_entry(struct tf_thread_state *state, uint32_t depth, tf_ref region);

/* Opens a scope for the call that is about to begin. False if there is no room. */
bool tf_scope_open(struct tf_thread_state *state, uint64_t signature, bool is_last);

/* Gives the scopes that were just opened their frame. If that is null, it closes them. */
void tf_scopes_bind(struct tf_thread_state *state, const struct tf_frame *frame);

static inline bool tf_scope_ends_with(const struct tf_thread_state *state,
                                      const struct tf_frame *frame)
{
    const struct tf_scope *scope = tf_at(state->scope);
    return scope && scope->frame == frame;
}

static inline void tf_scopes_close(struct tf_thread_state *state, const struct tf_frame *frame)
{
    while (tf_scope_ends_with(state, frame))
        state->scope = ((const struct tf_scope *)tf_at(state->scope))->below;
}

/* The first scope of an outer rule from `innermost` down, or null. */
struct tf_scope *tf_scope_find(tf_ref innermost, uint64_t signature);

/* The thread's count of a region in a scope, or null if there is no room. */
struct tf_tally *tf_scope_tally(struct tf_thread_state *state, const struct tf_scope *scope,
                                const struct tf_region *region);

#endif
