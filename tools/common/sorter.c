#include "common/sorter.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/scratch.h"

/* A sorted stretch of the file, read through its own window of the sorter's memory. */
struct run {
    uint64_t offset, end;
    char *window, *next, *filled;
};

struct tf_sorter {
    size_t item_size;
    int (*compare)(const void *, const void *);
    char *memory;
    size_t used, room, window_size;
    int file;
    uint64_t file_size;
    TF_ARRAY(struct run) runs; /* a heap once `merging` */
    bool merging;
};

struct tf_sorter *tf_sorter_new(size_t item_size, int (*compare)(const void *, const void *),
                                size_t memory)
{
    struct tf_sorter *sorter = tf_allocate(1, sizeof *sorter);
    sorter->item_size = item_size;
    sorter->compare = compare;
    sorter->room = (memory / item_size + 1) * item_size;
    sorter->memory = tf_allocate(sorter->room, 1);
    sorter->file = -1;
    return sorter;
}

static void sort_memory(struct tf_sorter *sorter)
{
    tf_sort(sorter->memory, sorter->used / sorter->item_size, sorter->item_size, sorter->compare);
}

static void spill(struct tf_sorter *sorter)
{
    if (sorter->file < 0)
        sorter->file = tf_scratch_open();
    sort_memory(sorter);
    tf_scratch_write(sorter->file, sorter->memory, sorter->used, sorter->file_size);
    *TF_APPEND(sorter->runs) =
        (struct run){.offset = sorter->file_size, .end = sorter->file_size + sorter->used};
    sorter->file_size += sorter->used;
    sorter->used = 0;
}

void tf_sorter_add(struct tf_sorter *sorter, const void *item)
{
    if (sorter->used == sorter->room)
        spill(sorter);
    memcpy(sorter->memory + sorter->used, item, sorter->item_size);
    sorter->used += sorter->item_size;
}

static bool refill(struct tf_sorter *sorter, struct run *run)
{
    size_t size = run->end - run->offset;
    if (size == 0)
        return false;
    if (size > sorter->window_size)
        size = sorter->window_size;
    tf_scratch_read(sorter->file, run->window, size, run->offset);
    run->offset += size;
    run->next = run->window;
    run->filled = run->window + size;
    return true;
}

static void sift_down(struct tf_sorter *sorter, size_t at)
{
    struct run *runs = sorter->runs.at;
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        if (child + 1 < sorter->runs.count &&
            sorter->compare(runs[child + 1].next, runs[child].next) < 0)
            child++;
        if (sorter->compare(runs[child].next, runs[at].next) >= 0)
            break;
        struct run moved = runs[at];
        runs[at] = runs[child];
        runs[child] = moved;
    }
}

static void start_merging(struct tf_sorter *sorter)
{
    sorter->merging = true;
    if (sorter->runs.count == 0) {
        sort_memory(sorter);
        if (sorter->used)
            *TF_APPEND(sorter->runs) =
                (struct run){.next = sorter->memory, .filled = sorter->memory + sorter->used};
        return;
    }
    spill(sorter);
    size_t count = sorter->runs.count;
    sorter->window_size = sorter->room / sorter->item_size / count * sorter->item_size;
    if (sorter->window_size == 0) {
        sorter->window_size = sorter->item_size;
        free(sorter->memory);
        sorter->memory = tf_allocate(count, sorter->item_size);
    }
    for (size_t i = 0; i < count; i++) {
        sorter->runs.at[i].window = sorter->memory + i * sorter->window_size;
        refill(sorter, &sorter->runs.at[i]);
    }
    for (size_t i = count / 2; i-- > 0;)
        sift_down(sorter, i);
}

const void *tf_sorter_peek(struct tf_sorter *sorter)
{
    if (!sorter->merging)
        start_merging(sorter);
    return sorter->runs.count ? sorter->runs.at[0].next : NULL;
}

void tf_sorter_pop(struct tf_sorter *sorter)
{
    struct run *least = &sorter->runs.at[0];
    least->next += sorter->item_size;
    if (least->next == least->filled && !refill(sorter, least))
        *least = sorter->runs.at[--sorter->runs.count];
    sift_down(sorter, 0);
}

void tf_sorter_free(struct tf_sorter *sorter)
{
    if (!sorter)
        return;
    if (sorter->file >= 0)
        close(sorter->file);
    free(sorter->runs.at);
    free(sorter->memory);
    free(sorter);
}
