#include "common/bitset.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/scratch.h"

#define PAGE_BYTES 1024U
#define PAGES 1021U /* a prime, so that equally long locations do not evict each other */

struct tf_bitset {
    int file;
    struct bit_page {
        uint64_t tag; /* this cache slot holds page number tag * PAGES + its own index */
        bool changed;
        uint8_t bytes[PAGE_BYTES];
    } pages[PAGES];
};

struct tf_bitset *tf_bitset_new(void)
{
    struct tf_bitset *set = tf_allocate(1, sizeof *set);
    set->file = -1;
    return set;
}

static struct bit_page *page_of(struct tf_bitset *set, uint64_t number)
{
    uint64_t wanted = number / 8 / PAGE_BYTES, index = wanted % PAGES;
    struct bit_page *page = &set->pages[index];
    if (page->tag == wanted / PAGES)
        return page;
    if (set->file < 0)
        set->file = tf_scratch_open();
    if (page->changed)
        tf_scratch_write(set->file, page->bytes, PAGE_BYTES,
                         (page->tag * PAGES + index) * PAGE_BYTES);
    tf_scratch_read(set->file, page->bytes, PAGE_BYTES, wanted * PAGE_BYTES);
    page->tag = wanted / PAGES;
    page->changed = false;
    return page;
}

void tf_bitset_add(struct tf_bitset *set, uint64_t number)
{
    struct bit_page *page = page_of(set, number);
    page->bytes[number / 8 % PAGE_BYTES] |= (uint8_t)(1U << number % 8);
    page->changed = true;
}

bool tf_bitset_has(struct tf_bitset *set, uint64_t number)
{
    return page_of(set, number)->bytes[number / 8 % PAGE_BYTES] >> number % 8 & 1;
}

void tf_bitset_free(struct tf_bitset *set)
{
    if (set->file >= 0)
        close(set->file);
    free(set);
}
