/* The functions with sleds of one kind in one segment of a module. A linker may put data between
 * two segments of code, and they may be further apart than a branch reaches. */
#ifndef TF_PATCH_TABLE_H
#define TF_PATCH_TABLE_H

#include "base/segment.h"

struct tf_patchable {
    uintptr_t entry;             /* its entry sled */
    const struct tf_sled *sleds; /* XRay's, the entry's first; or null with GCC's */
    uint32_t size;               /* the number of those; or the bytes from `entry` to its end */
    bool excluded : 1, throttled : 1, off : 1;
    bool unwanted : 1; /* a thunk, which has only an exit; or it has -finstrument-functions too */
    bool aims_at_counter : 1, entry_counts : 1; /* its entry would call that, and does */
    bool entry_patched, exits_patched, is_open;
};

struct tf_sled_table {
    struct tf_sled_table *next;
    const void *key; /* the module's xray_instr_map, or the stub that GCC's exits call */
    struct tf_segment segment;
    const struct tf_stubs *stubs;         /* what XRay's sleds are to call; null with GCC's */
    const struct tf_unwind_index *index;  /* the module's, with GCC's sleds only */
    const struct tf_fentry_stubs *fentry; /* likewise */
    size_t count;
    struct tf_patchable functions[]; /* by address */
};

/* What reading a module has found. */
struct tf_patching {
    struct tf_sled_table *tables; /* from malloc */
    const char *failure;          /* null, or why the module cannot be traced */
    size_t left_alone;            /* functions that no hook can safely be put into */
    uintptr_t example;            /* the first of those */
};

#endif
