/* .eh_frame_hdr: where each function with unwind tables starts. Stripping leaves it in place. */
#ifndef TF_BASE_UNWIND_INDEX_H
#define TF_BASE_UNWIND_INDEX_H

#include <stddef.h>
#include <stdint.h>

/* Addresses count from its start. */
struct tf_unwind_index {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, frame;
    } entries[]; /* by address */
};

/* Null unless these bytes hold a whole index, in the only encoding that linkers use. */
static inline const struct tf_unwind_index *tf_unwind_index_in(const void *bytes, size_t size)
{
    enum { UDATA4 = 0x03, PCREL_SDATA4 = 0x1b, DATAREL_SDATA4 = 0x3b }; /* DW_EH_PE_* */
    const struct tf_unwind_index *index = bytes;
    if ((uintptr_t)bytes % _Alignof(struct tf_unwind_index) || size < sizeof *index ||
        index->frames_encoding != PCREL_SDATA4 || index->count_encoding != UDATA4 ||
        index->entry_encoding != DATAREL_SDATA4 ||
        index->count > (size - sizeof *index) / sizeof *index->entries)
        return NULL;
    return index;
}

/* The start of entry `i`, with the index at the address `base`. After the last comes UINTPTR_MAX.
 */
static inline uintptr_t tf_unwind_start(const struct tf_unwind_index *index, uintptr_t base,
                                        uint32_t i)
{
    return i < index->count ? base + (uintptr_t)(intptr_t)index->entries[i].start : UINTPTR_MAX;
}

/* How many entries start at or before `address`. */
static inline uint32_t tf_unwind_count_up_to(const struct tf_unwind_index *index, uintptr_t base,
                                             uintptr_t address)
{
    uint32_t low = 0;
    for (uint32_t high = index->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (tf_unwind_start(index, base, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
