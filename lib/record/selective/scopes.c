#include "record/selective/scopes.h"

#include "record/core/entries.h"
#include "record/core/path.h"

/* All scopes at one depth use it in turn. */
struct scoped_tally {
    struct tf_entry_head head;
    const struct tf_scope *scope;
    uint64_t serial;
    struct tf_tally tally;
};

_Static_assert(sizeof(struct tf_scope) <= sizeof(struct tf_path) &&
                   offsetof(struct tf_entry_head, chain) == offsetof(struct tf_path, chain),
               "it takes a path's place");

void *tf_scope_entry(struct tf_thread_state *state, uint32_t depth, tf_ref region)
{
    /* The depth is in the low half too, which decides the bucket. */
    uint64_t key = TF_KEY_INVOCATIONS | (uint64_t)depth << 32 | (region ^ depth);
    tf_ref root = tf_ref_of(state->root.path);
    struct tf_entry_head *head = (struct tf_entry_head *)tf_path_find(root, key);
    if (!head && (head = tf_entry_alloc(state, depth ? TF_NEED_FRAME : TF_NEED_VITAL))) {
        head->key = key;
        head->parent = root;
        tf_table_publish(tf_path_bucket(root, key), head, &head->chain);
    }
    if (!head)
        tf_count_limit(TF_LIMIT_TABLES, 1);
    return head;
}

bool tf_scope_open(struct tf_thread_state *state, uint64_t signature, bool is_last)
{
    const struct tf_scope *below = tf_at(state->scope);
    uint32_t depth = below ? below->depth + 1 : 1;
    struct tf_scope *scope = tf_scope_entry(state, depth, 0);
    if (!scope)
        return false;
    scope->frame = NULL;
    scope->signature = signature;
    scope->serial++;
    scope->cycles_done = 0;
    scope->below = state->scope;
    scope->depth = depth;
    scope->is_last = is_last;
    state->scope = tf_ref_of(scope);
    return true;
}

void tf_scopes_bind(struct tf_thread_state *state, const struct tf_frame *frame)
{
    if (!frame)
        tf_scopes_close(state, NULL);
    for (struct tf_scope *scope = tf_at(state->scope); scope && !scope->frame;
         scope = tf_at(scope->below))
        scope->frame = frame;
}

struct tf_scope *tf_scope_find(tf_ref innermost, uint64_t signature)
{
    struct tf_scope *scope = tf_at(innermost);
    while (scope && scope->signature != signature)
        scope = tf_at(scope->below);
    return scope;
}

struct tf_tally *tf_scope_tally(struct tf_thread_state *state, const struct tf_scope *scope,
                                const struct tf_region *region)
{
    struct scoped_tally *entry = tf_scope_entry(state, scope->depth, tf_ref_of(region));
    if (!entry)
        return NULL;
    if (entry->scope != scope || entry->serial != scope->serial) {
        entry->scope = scope;
        entry->serial = scope->serial;
        entry->tally = (struct tf_tally){0, 0};
    }
    return &entry->tally;
}
