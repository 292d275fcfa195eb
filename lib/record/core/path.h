/* Call paths: the profile. One hash table for all threads finds a path by its parent and key. Each
 * path is one thread's, and only that thread adds to its totals. */
#ifndef TF_RECORD_CORE_PATH_H
#define TF_RECORD_CORE_PATH_H

#include "buffer/tables.h"
#include "record/core/key.h"
#include "record/core/thread.h"

struct tf_path_table {
    tf_ref *buckets;
    uint32_t mask; /* of the offset of a bucket, in bytes */
};

extern TF_HIDDEN struct tf_path_table tf_paths;

void tf_paths_init(void);

#define TF_KEY_FACTOR 0x61c88647 /* 2^32 over the square of the golden ratio */
#define TF_KEY_SHIFT 14

/* A hook has the key long before the parent, so only the key is multiplied. The parents of one key
 * need no mixing: they are entries of 64 bytes, and so fall in neighbouring buckets. */
TF_INLINE tf_ref *tf_path_bucket(tf_ref parent, uint64_t key)
{
    uint32_t hash = (uint32_t)(key * TF_KEY_FACTOR >> TF_KEY_SHIFT) + parent;
    return (tf_ref *)((char *)tf_paths.buckets + (hash >> 4 & tf_paths.mask));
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

/* As tf_path_find, but it finds guarded paths and the beat too. */
struct tf_path *tf_path_find_any(tf_ref parent, uint64_t key);

/* Sets the row of a path, and whether it is guarded, from its region's rule and its hook's cap. */
void tf_path_classify(struct tf_path *path);

/* The path of a call of `key` from `caller`, made if need be. If there is no room it is the
 * thread's flat path for that region, and failing that, null. */
struct tf_path *tf_path_of_call(struct tf_thread_state *state, const struct tf_frame *caller,
                                uint64_t key);

/* For samples and unwinding: see image/samples.h. Both make the path if need be, and give null if
 * there is no room. The first is a function that was found beneath `above`. */
struct tf_path *tf_path_of_caller(struct tf_thread_state *state, const struct tf_path *above,
                                  tf_ref region, enum tf_need need);
struct tf_path *tf_path_of_anchor(struct tf_thread_state *state, uint64_t key, tf_ref region);

/* Makes sure that no key in this range of addresses finds its old path again. */
void tf_paths_forget(uintptr_t low, uintptr_t high);

/* Undoes that for a module that is back, `shift` bytes from where its regions still say. Unless
 * that is 0, all threads are held. */
void tf_paths_restore(tf_ref module, uintptr_t shift);

#endif
