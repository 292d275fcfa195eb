#include "hooks/metric/heap.h"

#include <errno.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/segment.h"
#include "base/system.h"
#include "hooks/metric/sites.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/peek.h"
#include "process/timed.h"

#define BLOCKS (1U << TF_HEAP_BITS)
/* A block that finds its entry taken is not noted, so most are kept free. */
#define MOST_BLOCKS (BLOCKS / 4)
/* The mean of a countdown. */
#define STRIDE (UINT64_C(128) << 10)
#define NOTES 48U
#define STACK_WORDS 1024U
#define SIZE_CLASSES 64U
#define MOST_DOUBLINGS 24U
/* How many looks go by until a mapping is checked again, once it is no longer new. */
#define CHECK_INTERVAL 32U

/* The first entry is never free, or each free(NULL) would write to it. */
uintptr_t tf_heap_blocks[BLOCKS] = {UINTPTR_MAX};
_Thread_local size_t tf_heap_countdown __attribute__((tls_model("initial-exec")));

/* From one of the program's threads to the monitor thread. */
static struct note {
    enum { EMPTY, FILLING, FULL } state;
    uint32_t index, ticket;
    bool is_mapping;
    uint64_t bytes; /* that the block stands for */
    struct tf_site_anchor anchor;
    struct tf_stack_copy stack;
} notes[NOTES];
static uintptr_t stacks[NOTES][STACK_WORDS];

/* Tell a block from a later one at its address. */
static uint32_t tickets[BLOCKS], last_ticket;

/* Each class of sizes is noted a few times between two looks, so that much coming and going of one
 * size hides no leak of another. */
static struct {
    uint32_t doublings, notes;
} classes[SIZE_CLASSES];

static uint64_t least_bytes = STRIDE; /* that a block stands for */
static uint32_t mappings;             /* how many of the blocks may be such */
static long process;                  /* 0 while nothing is noted */

/* The monitor thread's view of tf_heap_blocks. */
static struct block {
    struct tf_site_tally *site; /* null if it knows of none here */
    uint64_t bytes;
    uint32_t ticket, looks;
    bool is_mapping;
} blocks[BLOCKS];

static uint64_t draw(uint64_t below)
{
    static _Thread_local uint64_t draws __attribute__((tls_model("initial-exec")));
    return tf_scramble((uintptr_t)&draws + (draws += UINT64_C(0x9e3779b97f4a7c15))) % below;
}

static struct note *take_note(void)
{
    for (struct note *note = notes; note < notes + NOTES; note++) {
        __typeof__(note->state) empty = EMPTY;
        if (TF_LOAD(note->state) == EMPTY && TF_SWAP_IF(note->state, empty, FILLING))
            return note;
    }
    return NULL;
}

/* The stack is that of the caller, which has its frame pointer in `bp`. */
__attribute__((noinline)) static void copy_stack(struct note *note, const void *bp)
{
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa(), *words = stacks[note - notes];
    size_t size = TF_CAN_UNWIND ? tf_peek_own_stack(words, sp, sizeof *stacks) : 0;
    note->stack = (struct tf_stack_copy){
        (uintptr_t)__builtin_return_address(0), sp, (uintptr_t)bp, words, size / sizeof sp, false};
}

__attribute__((noinline)) static void write_note(void *block, uint64_t bytes, bool is_mapping)
{
    /* A child of fork has no buffer, and no monitor thread. */
    struct note *note = TF_SYSCALL(SYS_getpid) == TF_LOAD(process) ? take_note() : NULL;
    if (!note)
        return;
    TF_TIMED();
    uint32_t index = note->index = tf_heap_index(block);
    note->ticket = TF_FETCH_ADD(last_ticket, 1) + 1;
    note->bytes = bytes;
    note->is_mapping = is_mapping;
    note->anchor = tf_site_anchor_of(tf_thread_records() ? tf_self : NULL);
    copy_stack(note, __builtin_frame_address(0));
    TF_FETCH_ADD(mappings, is_mapping);
    TF_STORE(tickets[index], note->ticket);
    TF_RELEASE(tf_heap_blocks[index], (uintptr_t)block);
    TF_RELEASE(note->state, FULL);
}

void *tf_heap_note(void *block, size_t size, bool is_mapping)
{
    /* A thread's first countdown starts at 0, and stands for nothing. */
    bool is_first = tf_heap_countdown + size == 0 && size < STRIDE;
    tf_heap_countdown = STRIDE / 2 + draw(STRIDE);
    if (!block || is_first || !TF_ACQUIRE(process))
        return block;
    /* If it is there already, its `free` has passed us by. */
    tf_heap_forget(block);
    __typeof__(*classes) *class_ = &classes[tf_log2(size | 1)];
    uint32_t doublings = TF_LOAD(class_->doublings) + TF_LOAD(class_->notes) / 2;
    uint64_t bytes = MAX(size, STRIDE);
    uint64_t period = MAX(STRIDE << MIN(doublings, MOST_DOUBLINGS), TF_LOAD(least_bytes));
    if (draw(period) >= bytes || TF_LOAD(tf_heap_blocks[tf_heap_index(block)]))
        return block;
    TF_FETCH_ADD(class_->notes, 1);
    write_note(block, MAX(bytes, period), is_mapping);
    return block;
}

void tf_heap_forget_mappings(const void *start, size_t size)
{
    for (uint32_t i = 0; TF_LOAD(mappings) && i < BLOCKS; i++)
        if (TF_LOAD(tf_heap_blocks[i]) - (uintptr_t)start < size)
            TF_STORE(tf_heap_blocks[i], 0);
}

void tf_heap_start(void)
{
    TF_RELEASE(process, TF_SYSCALL(SYS_getpid));
}

void tf_heap_stop(void)
{
    TF_STORE(process, 0);
}

static bool is_there(uint32_t index, uint32_t ticket)
{
    return TF_ACQUIRE(tf_heap_blocks[index]) && TF_LOAD(tickets[index]) == ticket;
}

static void drop(struct block *block)
{
    uint32_t index = (uint32_t)(block - blocks);
    if (is_there(index, block->ticket))
        TF_STORE(tf_heap_blocks[index], 0);
    TF_FETCH_ADD(mappings, -(uint32_t)block->is_mapping);
    *block = (struct block){0};
}

static void read_note(struct note *note)
{
    struct block *block = &blocks[note->index];
    if (!is_there(note->index, note->ticket)) {
        TF_FETCH_ADD(mappings, -(uint32_t)note->is_mapping);
        return;
    }
    drop(block);
    *block = (struct block){tf_site_of(TF_SITE_MEMORY, note->anchor, &note->stack), note->bytes,
                            note->ticket, 0, note->is_mapping};
    if (block->site)
        tf_site_keep(block->site, block->bytes);
    else
        drop(block);
}

static bool is_unmapped(struct block *block)
{
    unsigned char resident;
    uint32_t looks = block->looks++;
    return block->is_mapping && (looks < 4 || looks % CHECK_INTERVAL == 0) &&
           TF_SYSCALL(SYS_mincore, TF_LOAD(tf_heap_blocks[block - blocks]), 1, &resident) ==
               -ENOMEM;
}

/* Half of the blocks that stand for little go, and the others stand for twice as much. */
static void thin_out(void)
{
    TF_STORE(least_bytes, 2 * least_bytes);
    for (struct block *block = blocks; block < blocks + BLOCKS; block++) {
        if (block->site && draw(least_bytes) >= block->bytes)
            drop(block);
        else
            block->bytes = MAX(block->bytes, least_bytes);
    }
}

static void adjust_classes(void)
{
    for (__typeof__(*classes) *class_ = classes; class_ < classes + SIZE_CLASSES; class_++) {
        uint32_t count = __atomic_exchange_n(&class_->notes, 0, __ATOMIC_RELAXED);
        uint32_t doublings = class_->doublings + count / 4;
        TF_STORE(class_->doublings, MIN(doublings - (count < 2 && doublings), MOST_DOUBLINGS));
    }
}

void tf_heap_look(void)
{
    /* Which entries of `blocks` are in use, so that a look reads no others. */
    static uint64_t used[BLOCKS / 64];
    uint32_t count = 0;
    for (uint32_t word = 0; word < BLOCKS / 64; word++)
        for (uint64_t left = used[word]; left; left &= left - 1) {
            uint32_t index = 64 * word + (uint32_t)__builtin_ctzll(left);
            struct block *block = &blocks[index];
            if (block->site && is_there(index, block->ticket) && !is_unmapped(block)) {
                tf_site_keep(block->site, block->bytes);
                count++;
            } else {
                drop(block);
                used[word] &= ~(left & -left);
            }
        }
    for (struct note *note = notes; note < notes + NOTES; note++)
        if (TF_ACQUIRE(note->state) == FULL) {
            read_note(note);
            used[note->index / 64] |= UINT64_C(1) << note->index % 64;
            TF_RELEASE(note->state, EMPTY);
        }
    if (count > MOST_BLOCKS)
        thin_out();
    adjust_classes();
}
