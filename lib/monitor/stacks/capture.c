#include "monitor/stacks/capture.h"

#include <string.h>
#include <sys/param.h>

#include "arch/stack.h"
#include "base/lock.h"
#include "base/mask.h"
#include "monitor/stacks/frames.h"
#include "process/module.h"

#define MAX_WORDS 16384U
/* A process that goes on needs its tables: it gives the stacks one part in so many. */
#define SHARE_OF_TABLES 32U
/* For the modules that the frames lie in. */
#define SPARE_BYTES 512U

static struct tf_lock lock; /* over all of the following */
static bool closed;
static size_t capacity; /* of the image's table, in words */
static uint64_t words[MAX_WORDS];
static _Alignas(64) char own_stack[32768];

struct capture {
    struct tf_stack_top own;
    enum tf_occasion occasion;
    bool last;
    struct tf_ending_table *table;
};

/* Tables are never freed, so one that grows at least doubles. */
static struct tf_ending_table *find_room(size_t wanted, bool last)
{
    struct tf_header *header = tf_buffer.header;
    struct tf_ending_table *table = tf_at(header->sections[TF_SECTION_ENDING]);
    if (table && wanted <= capacity)
        return table;
    size_t spare = header->tables_size - TF_LOAD(header->tables_used);
    spare -= MIN(spare, SPARE_BYTES + sizeof *table);
    size_t size =
        last ? MIN(wanted, spare / sizeof *words)
             : MIN(2 * wanted, MIN(spare, header->tables_size / SHARE_OF_TABLES) / sizeof *words);
    struct tf_ending_table *larger =
        table && size <= capacity
            ? NULL
            : tf_table_alloc(sizeof *table + size * sizeof *words, TF_NEED_VITAL);
    if (!larger)
        return table;
    capacity = size;
    TF_RELEASE(header->sections[TF_SECTION_ENDING], tf_ref_of(larger));
    return larger;
}

/* The last that fits may lose its outer frames. */
static void store(struct tf_ending_table *table, size_t used)
{
    *table = (struct tf_ending_table){0};
    used = MIN(used, capacity);
    memcpy(table->stacks, words, used * sizeof *words);
    for (size_t at = 0; at < used;) {
        struct tf_stored_stack *stack = (struct tf_stored_stack *)&table->stacks[at++];
        if (stack->count > used - at)
            *stack = (struct tf_stored_stack){stack->tid, (uint16_t)(used - at), false};
        for (unsigned i = 0; i < stack->count; i++)
            tf_module_at(stack->frames[i] & TF_FRAME_ADDRESS_MASK);
        at += stack->count;
    }
    TF_RELEASE(table->words, (uint32_t)used);
}

static void capture_all(void *argument)
{
    struct capture *capture = argument;
    size_t used = tf_trace_stack((uint32_t)tf_tid(), capture->own, words, MAX_WORDS);
    used += tf_trace_other_threads(words + used, MAX_WORDS - used, capture->occasion);
    if ((capture->table = find_room(used, capture->last)))
        store(capture->table, used);
}

struct tf_ending_table *tf_capture_stacks(struct tf_stack_top own, enum tf_occasion occasion)
{
    bool last = occasion == TF_AT_FINAL_DUMP || occasion == TF_AT_FATAL_SIGNAL;
    struct capture capture = {own, occasion, last, NULL};
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (tf_lock(&lock, &capture)) {
        if (!closed)
            tf_call_on_stack(&capture, capture_all, own_stack, sizeof own_stack);
        closed |= last;
        tf_unlock(&lock);
    }
    tf_mask(SIG_SETMASK, mask);
    return capture.table;
}
