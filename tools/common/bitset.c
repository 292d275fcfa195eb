#include "common/bitset.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/scratch.h"

#define PAGE_BYTES 1024U
#define PAGES 1021U /* a prime, so that equally long locations do not evict each other */

struct tf_bits {
    int file;
    struct page {
        uint64_t turn; /* it holds page number turn * PAGES + its own index */
        bool changed;
        uint8_t bytes[PAGE_BYTES];
    } pages[PAGES];
};

struct tf_bits *tf_bits_new(void)
{
    struct tf_bits *bits = tf_allocate(1, sizeof *bits);
    bits->file = -1;
    return bits;
}

static struct page *page_of(struct tf_bits *bits, uint64_t number)
{
    uint64_t wanted = number / 8 / PAGE_BYTES, index = wanted % PAGES;
    struct page *page = &bits->pages[index];
    if (page->turn == wanted / PAGES)
        return page;
    if (bits->file < 0)
        bits->file = tf_scratch_open();
    if (page->changed)
        tf_scratch_write(bits->file, page->bytes, PAGE_BYTES,
                         (page->turn * PAGES + index) * PAGE_BYTES);
    tf_scratch_read(bits->file, page->bytes, PAGE_BYTES, wanted * PAGE_BYTES);
    page->turn = wanted / PAGES;
    page->changed = false;
    return page;
}

void tf_bits_add(struct tf_bits *bits, uint64_t number)
{
    struct page *page = page_of(bits, number);
    page->bytes[number / 8 % PAGE_BYTES] |= (uint8_t)(1U << number % 8);
    page->changed = true;
}

bool tf_bits_have(struct tf_bits *bits, uint64_t number)
{
    return page_of(bits, number)->bytes[number / 8 % PAGE_BYTES] >> number % 8 & 1;
}

void tf_bits_free(struct tf_bits *bits)
{
    if (bits->file >= 0)
        close(bits->file);
    free(bits);
}
