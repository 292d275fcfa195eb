/* The bytes of GCC's sleds on x86-64. They are calls, which -mfentry puts at a function's start and
 * -minstrument-return before each of its returns and tail calls. No table lists them. */
#ifndef TF_ARCH_X86_64_PATCH_FENTRY_SLED_H
#define TF_ARCH_X86_64_PATCH_FENTRY_SLED_H

#include <stdbool.h>
#include <stdint.h>

/* The entry sled of the function from `start` to `end`, if it calls `stub`; or 0. */
uintptr_t tf_fentry_find_entry(uintptr_t start, uintptr_t end, uintptr_t stub);

/* If that code looks like a C++ thunk, whose exit sled calls `stub`: where it jumps. Or 0. */
uintptr_t tf_fentry_thunk_target(uintptr_t start, uintptr_t end, uintptr_t stub);

/* An address in the part that GCC has moved away as cold, of the function whose exits call `stub`.
 * 0 if it jumps to none. */
uintptr_t tf_fentry_find_cold(uintptr_t start, uintptr_t end, uintptr_t stub);

/* Whether the function calls `hook` at the end of its prologue. With -flto, GCC may give sleds to a
 * function that has got -finstrument-functions already. */
bool tf_fentry_begins_by_calling(uintptr_t start, uintptr_t end, uintptr_t hook);

/* Makes an unpatched entry lead to the address in `*stub` from when it is next patched. That word
 * lies in its module. No thread may still take the sled for a call. */
void tf_fentry_aim_entry(uintptr_t sled, const uintptr_t *stub);

/* For these two the pages are writable, and other threads may be running them. */
void tf_fentry_write_entry(uintptr_t sled, bool patched);

/* Each exit from the instruction at `start` up to `end`. */
void tf_fentry_write_exits(uintptr_t start, uintptr_t end, uintptr_t stub, bool patched);

#endif
