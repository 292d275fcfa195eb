#include "hooks/sample/callers.h"

#include <errno.h>
#include <string.h>

#include "arch/stack.h"
#include "base/hash.h"
#include "base/mask.h"
#include "base/segment.h"
#include "process/timed.h"
#include "record/core/path.h"

/* Of the ways to one place on the stack, so many are tried. */
#define MOST_TRIED 32U

struct known_callers {
    uintptr_t frame; /* of tf_callers_find, where the unwinding began */
    uintptr_t limit;
    tf_ref anchor, path;
    uint16_t next, count;
    struct tf_stack_word reads[];
};

#define ENTRY_WORDS (sizeof(struct known_callers) / sizeof(struct tf_stack_word))
_Static_assert(sizeof(struct known_callers) % sizeof(struct tf_stack_word) == 0, "whole words");

struct callers_search {
    struct tf_callers *callers;
    struct tf_thread_state *state;
    const uintptr_t *frame;
    uint16_t *bucket;
    struct tf_path *path;
};

/* Null if there are none, or no room for them all. */
static struct tf_path *path_of(struct tf_thread_state *state, const struct tf_stack *stack)
{
    struct tf_path *path = stack->depth ? state->stored.top->path : NULL;
    for (uint32_t depth = stack->depth; path && depth--;)
        if (!(path = tf_path_of_caller(state, path, stack->regions[depth], TF_NEED_SAMPLED_PATH)))
            tf_count_limit(TF_LIMIT_CALLERS, 1);
    return path;
}

static void start_over(struct tf_callers *callers)
{
    memset(callers->buckets, 0, sizeof callers->buckets);
    TF_IN_ORDER();
    callers->unloads = tf_unload_count();
    callers->used = 0;
}

static void unwind(void *argument)
{
    TF_TIMED();
    struct callers_search *search = argument;
    struct tf_callers *callers = search->callers;
    if (callers->used + ENTRY_WORDS + TF_MAX_STACK_READS > TF_CALLERS_WORDS)
        start_over(callers);
    struct known_callers *entry = (struct known_callers *)&callers->words[callers->used];
    const uintptr_t *frame = search->frame;
    struct tf_stack_reads reads = {(uintptr_t)frame, 1, entry->reads};
    reads.at[0] = (struct tf_stack_word){(uintptr_t)&frame[1], frame[1]};
    tf_stack_begin(&callers->stack, search->state, true);
    tf_unwind_stack(search->state,
                    (struct tf_registers){frame[1] - 1, (uintptr_t)&frame[2], frame[0], NULL},
                    &callers->stack, &reads);
    search->path = path_of(search->state, &callers->stack);
    /* The first function of a fiber may have an unwind table that points beyond its stack. What is
     * there need not stay. */
    const struct tf_stack_word *last = &reads.at[reads.count - 1];
    if (reads.count > 1 && !tf_loaded_at(last->value) &&
        (last->address ^ last[-1].address) >= TF_PAGE_SIZE)
        return;
    *entry = (struct known_callers){(uintptr_t)frame,
                                    callers->stack.limit,
                                    tf_ref_of(callers->stack.anchor),
                                    search->path ? tf_ref_of(search->path) : 0,
                                    *search->bucket,
                                    (uint16_t)reads.count};
    *search->bucket = (uint16_t)(callers->used + 1);
    callers->used += (uint32_t)ENTRY_WORDS + reads.count;
}

__attribute__((no_sanitize("address"))) static bool is_on_stack(const struct known_callers *entry)
{
    for (const struct tf_stack_word *word = entry->reads; word < entry->reads + entry->count;
         word++)
        if (*(const uintptr_t *)word->address != word->value)
            return false;
    return true;
}

__attribute__((noinline)) struct tf_path *tf_callers_find(struct tf_callers *callers,
                                                          struct tf_thread_state *state,
                                                          uintptr_t sp, char *spare_stack,
                                                          size_t size)
{
    if (TF_UNLIKELY(callers->unloads != tf_unload_count()))
        start_over(callers);
    /* The caller's frame pointer is saved there, and then comes the return address. */
    const uintptr_t *frame = __builtin_frame_address(0);
    const struct tf_frame *top = state->stored.top;
    tf_ref anchor = tf_ref_of(top->path);
    uint64_t hash = tf_scramble(*(const uintptr_t *)sp + (sp << 24) + anchor);
    uint16_t *bucket = &callers->buckets[hash % TF_CALLERS_BUCKETS];
    for (uint32_t index = *bucket, tried = 0; index && tried < MOST_TRIED; tried++) {
        const struct known_callers *entry = (struct known_callers *)&callers->words[index - 1];
        if (entry->frame == (uintptr_t)frame && entry->anchor == anchor &&
            entry->limit == top->sp && is_on_stack(entry))
            return tf_at(entry->path);
        index = entry->next;
    }
    struct callers_search search = {callers, state, frame, bucket, NULL};
    int saved = errno;
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    callers->unwinds = true;
    tf_call_on_stack(&search, unwind, spare_stack, size);
    callers->unwinds = false;
    tf_mask(SIG_SETMASK, mask);
    errno = saved;
    return search.path;
}
