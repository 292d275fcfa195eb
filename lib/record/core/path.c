#include "record/core/path.h"

#include "record/core/chain.h"
#include "record/core/entries.h"
#include "record/core/region.h"
#include "reduce/census.h"

struct tf_path_table tf_paths;

void tf_paths_init(void)
{
    uint32_t count = 1U << tf_log2(tf_buffer.header->tables_size / 64);
    if (count > 1U << 24)
        count = 1U << 24;
    tf_paths.buckets = tf_table_alloc(count * sizeof(tf_ref), TF_NEED_VITAL);
    tf_paths.mask = (count - 1) * (uint32_t)sizeof(tf_ref);
}

struct tf_path *tf_path_find_any(tf_ref parent, uint64_t key)
{
    struct tf_path *path = tf_at(TF_ACQUIRE(*tf_path_bucket(parent, key)));
    while (path && (tf_path_key(path) != key || path->parent != parent))
        path = tf_at(path->chain);
    return path;
}

void tf_path_classify(struct tf_path *path)
{
    const struct tf_region *region = tf_at(path->region);
    unsigned cap = TF_LOAD(tf_detail_caps[region->class_]);
    bool ruled = tf_region_has_rule(region);
    bool shown = cap >= (ruled ? TF_DETAIL_ANNOTATE : TF_DETAIL_FULL);
    TF_STORE(path->row, (uint16_t)(shown ? tf_class_row(tf_buffer.header->axes, region->class_)
                                         : TF_MUTED_ROW));
    tf_path_flag(path, TF_KEY_GUARDED, ruled || cap == TF_DETAIL_OFF);
}

static void describe(struct tf_path *path, const struct tf_region *region, unsigned depth)
{
    path->region = tf_ref_of(region);
    path->context = tf_ref_of(path);
    /* Windows are the better sample, and need the room. */
    path->inner = depth >= TF_OUTER_DEPTHS || TF_LOAD(tf_buffer.holds);
    path->bonus = tf_classes[region->class_].bonus;
    tf_short_code(region->id, &path->code, &path->code_bits);
}

static void index_path(struct tf_path *path, tf_ref parent, uint64_t key)
{
    path->parent = parent;
    path->key = key;
    if (path->region)
        tf_path_classify(path);
    tf_table_publish(tf_path_bucket(parent, key), path, &path->chain);
}

/* Whether a call of `region` is open when a thread is on `path`. */
static bool is_on_path(const struct tf_path *path, tf_ref region)
{
    for (; path->parent; path = tf_at(path->parent))
        if (path->region == region)
            return true;
    return false;
}

/* All recursive calls of one region beneath one ordinary path share their callees. The first of
 * them is their context, and an entry that is no path of the thread remembers it. */
static bool fold_recursion(struct tf_thread_state *state, struct tf_path *path,
                           struct tf_path *parent)
{
    while (parent->flags & TF_PATH_RECURSIVE)
        parent = tf_at(parent->parent);
    uint64_t key = TF_KEY_RECURSIVE | path->region;
    struct tf_path *first = tf_path_find(tf_ref_of(parent), key);
    if (!first) {
        if (!(first = tf_entry_alloc(state, TF_NEED_REGION)))
            return false;
        first->context = tf_ref_of(path);
        index_path(first, tf_ref_of(parent), key);
    }
    path->context = first->context;
    path->flags = TF_PATH_RECURSIVE;
    return true;
}

static struct tf_path *new_path(struct tf_thread_state *state, const struct tf_path *above,
                                uint64_t key, const struct tf_region *region, unsigned depth,
                                enum tf_need need)
{
    struct tf_path *parent = tf_at(above->context);
    struct tf_path *path = tf_entry_alloc(state, need);
    if (!path)
        return NULL;
    describe(path, region, depth);
    if (is_on_path(parent, path->region) && !fold_recursion(state, path, parent))
        return NULL;
    index_path(path, tf_ref_of(parent), key);
    tf_table_publish(&state->stored.paths, path, &path->next);
    return path;
}

static bool is_open(const struct tf_frame *frame, tf_ref region)
{
    for (; frame->path->flags & TF_PATH_FLAT; frame = frame->parent)
        if (frame->path->region == region)
            return true;
    return is_on_path(tf_at(frame->path->context), region);
}

/* Nothing is listed under a flat path, so all calls beneath one come here too. */
static struct tf_path *flat_path(struct tf_thread_state *state, const struct tf_frame *caller,
                                 const struct tf_region *region)
{
    bool recursive = is_open(caller, tf_ref_of(region));
    uint64_t key = TF_KEY_FLAT | (recursive ? TF_KEY_RECURSIVE : 0) | tf_ref_of(region);
    tf_ref root = tf_ref_of(state->root.path);
    struct tf_path *path = tf_path_find_any(root, key);
    if (!path && (path = tf_entry_alloc(state, TF_NEED_REGION))) {
        describe(path, region, TF_OUTER_DEPTHS);
        path->flags = TF_PATH_FLAT | (recursive ? TF_PATH_RECURSIVE : 0);
        index_path(path, root, key);
        tf_table_publish(&state->stored.paths, path, &path->next);
    }
    if (path)
        tf_count_limit(TF_LIMIT_PATHS, 1);
    return path;
}

struct tf_path *tf_path_of_call(struct tf_thread_state *state, const struct tf_frame *caller,
                                uint64_t key)
{
    const struct tf_path *above = tf_calling_path(state, caller);
    struct tf_path *path = tf_path_find_any(above->context, key);
    if (TF_LIKELY(path))
        return path;
    const struct tf_region *region = tf_region_of_key(state, key);
    if (!(caller->path->flags & TF_PATH_FLAT))
        path = new_path(state, above, key, region, caller->parent ? caller->depth + 1U : 0,
                        TF_NEED_PATH);
    return path ? path : flat_path(state, caller, region);
}

struct tf_path *tf_path_of_caller(struct tf_thread_state *state, const struct tf_path *above,
                                  tf_ref region, enum tf_need need)
{
    uint64_t key = (uintptr_t)tf_at(region);
    struct tf_path *path = tf_path_find_any(above->context, key);
    return path || (above->flags & TF_PATH_FLAT)
               ? path
               : new_path(state, above, key, tf_at(region), 0, need);
}

struct tf_path *tf_path_of_anchor(struct tf_thread_state *state, uint64_t key, tf_ref region)
{
    tf_ref root = tf_ref_of(state->root.path);
    struct tf_path *path = tf_path_find(root, key);
    if (!path && (path = tf_entry_alloc(state, TF_NEED_HOOK))) {
        path->context = tf_ref_of(path);
        index_path(path, root, key);
        path->region = region;
        tf_table_publish(&state->stored.paths, path, &path->next);
    }
    return path;
}

void tf_paths_forget(uintptr_t low, uintptr_t high)
{
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            if (tf_path_key(path) - low < high - low)
                TF_STORE(path->key, 0);
}

void tf_paths_restore(tf_ref module, uintptr_t shift)
{
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        TF_FOR_EACH (struct tf_path, path, thread->paths) {
            const struct tf_region *region = tf_at(path->region);
            if (TF_LOAD(path->key) || !region || TF_LOAD(region->module) != module ||
                region->class_ != TF_CLASS_FUNCTION)
                continue;
            if (shift)
                tf_chain_move(tf_path_bucket(path->parent, region->address),
                              tf_path_bucket(path->parent, region->address + shift), path,
                              &path->chain);
            TF_STORE(path->key, region->address + shift);
            tf_path_classify(path);
        }
    }
}
