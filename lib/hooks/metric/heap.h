/* Which call paths keep memory, by samples of what they allocate.
 *
 * A thread counts down the bytes that it asks for. Now and then it notes a block: it puts the
 * address in a table, which `free` clears, and leaves a copy of its stack. The monitor thread
 * unwinds those that are still there, and adds up the table by call path. No thread ever waits for
 * another.
 *
 * Page faults would need no interposer, but they name the wrong function: a leak takes pages that
 * some temporary array has touched and freed, and that one's next turn gets the faults. */
#ifndef TF_HOOKS_METRIC_HEAP_H
#define TF_HOOKS_METRIC_HEAP_H

#include <stdbool.h>
#include <stddef.h>

#include "arch/compiler.h"

#define TF_HEAP_BITS 11U

extern TF_HIDDEN uintptr_t tf_heap_blocks[1U << TF_HEAP_BITS];
extern TF_HIDDEN _Thread_local size_t tf_heap_countdown __attribute__((tls_model("initial-exec")));

TF_INLINE uint32_t tf_heap_index(const void *block)
{
    return (uint32_t)(uintptr_t)block * 0x9e3779b1U >> (32 - TF_HEAP_BITS);
}

/* If so, tf_heap_note is to follow. */
TF_INLINE bool tf_heap_is_due(size_t size)
{
    return __builtin_sub_overflow(tf_heap_countdown, size, &tf_heap_countdown);
}

/* Returns `block`, which may be null, and keeps errno. */
void *tf_heap_note(void *block, size_t size, bool is_mapping);

TF_INLINE void tf_heap_forget(const void *block)
{
    uintptr_t *entry = &tf_heap_blocks[tf_heap_index(block)];
    if (TF_UNLIKELY(TF_LOAD(*entry) == (uintptr_t)block))
        TF_STORE(*entry, 0);
}

/* These addresses have been mapped anew. */
void tf_heap_forget_mappings(const void *start, size_t size);

void tf_heap_start(void);
void tf_heap_stop(void);

/* On the monitor thread: tells sites.h what each path keeps now. */
void tf_heap_look(void);

#endif
