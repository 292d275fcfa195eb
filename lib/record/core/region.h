/* The process's regions. Nothing here takes a lock or calls libc, so hooks and signal handlers may
 * define regions. A region's address in the buffer is its key for tf_enter. */
#ifndef TF_RECORD_CORE_REGION_H
#define TF_RECORD_CORE_REGION_H

#include "record/core/thread.h"

/* Two regions are one if name, address, class and flags agree. */
struct tf_region_spec {
    const char *name; /* null for a function, which is named after its address */
    const char *file;
    uint32_t line;
    uintptr_t address;
    enum tf_class class_;
    enum tf_role role;
    enum tf_activity activity;
    unsigned flags;
    bool is_one_of_few; /* a sampled function that gets room as others do */
};

void tf_regions_init(void);

/* Never null in a process that has an image: if the tables are full, it is the class's "(other)".
 * `state` is the caller's if that is claimed, else null. Texts are copied. A known region costs one
 * hash of its name. */
TF_EXPORT struct tf_region *tf_region_define(struct tf_thread_state *state,
                                             const struct tf_region_spec *spec);

/* The same with no state claimed, for a region that has the role and activity of its class. */
struct tf_region *tf_region_named(enum tf_class class_, const char *name);

/* Hooks know a function by an address in its code, and anything else by its region's address. */
static inline bool tf_key_is_function(uint64_t key)
{
    return key - tf_buffer.header->base >= tf_buffer.header->size;
}

static inline bool tf_region_has_rule(const struct tf_region *region)
{
    return TF_LOAD(region->rule);
}

/* The region that `key` stands for: itself, or the function at that address. */
struct tf_region *tf_region_of_key(struct tf_thread_state *state, uint64_t key);

/* The region of the function whose hook has reported this key, or null if none has. */
struct tf_region *tf_region_of_function(uintptr_t address);

/* A module is back, `shift` bytes from where it was. All threads are held. */
void tf_regions_move(tf_ref module, uintptr_t shift);

/* Notes for the summary that a hook is at work. */
TF_EXPORT void tf_hook_is_active(enum tf_hook hook);

#endif
