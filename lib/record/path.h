/* Call paths: the profile. One hash table for all threads finds a path by its parent and key. Each
 * path is one thread's, and only that thread adds to its totals. */
#ifndef TF_RECORD_PATH_H
#define TF_RECORD_PATH_H

#include "record/thread.h"

struct tf_path_table {
    tf_ref *buckets;
    uint64_t mask;
};

extern TF_HIDDEN struct tf_path_table tf_paths;

void tf_paths_init(void);

TF_INLINE tf_ref *tf_path_bucket(tf_ref parent, uint64_t key)
{
    uint64_t hash = (key + ((uint64_t)parent << 20)) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    return &tf_paths.buckets[hash & tf_paths.mask];
}

/* Null if there is none yet. A chain ends at the header, whose magic is no key. */
TF_INLINE struct tf_path *tf_path_find(tf_ref parent, uint64_t key)
{
    tf_ref ref = TF_ACQUIRE(*tf_path_bucket(parent, key));
    for (;;) {
        struct tf_path *path = (struct tf_path *)((char *)tf_buffer.header + ref);
        if (TF_LIKELY(TF_LOAD(path->key) == key && path->parent == parent))
            return path;
        if (!ref)
            return NULL;
        ref = path->chain;
    }
}

/* The path of a call of `key` from `caller`, made if need be. If there is no room it is the
 * thread's flat path for that region, and failing that, null. */
struct tf_path *tf_path_of_call(struct tf_local *local, const struct tf_frame *caller,
                                uint64_t key);

/* Makes sure that no key in this range of addresses finds its old path again. */
void tf_paths_forget(uintptr_t low, uintptr_t high);

#endif
