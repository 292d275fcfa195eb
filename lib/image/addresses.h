/* Where in their functions the samples fell: the table at sections[TF_SECTION_ADDRESSES].
 *
 * Once addresses compete for entries, an entry may hold what was counted for an earlier address. It
 * is then an estimate without bias: see hooks/sample/addresses.h. An address may have two entries.
 */
#ifndef TF_IMAGE_ADDRESSES_H
#define TF_IMAGE_ADDRESSES_H

#include "image/format.h"

struct tf_address {
    uint64_t key; /* 0 if the entry is free */
    uint64_t samples;
    uint64_t ticks;
};

struct tf_addresses {
    uint64_t count;
    struct tf_address at[];
};

/* `offset` counts from tf_region.address, so it holds wherever the module is loaded again. */
static inline uint64_t tf_address_key(tf_ref region, int32_t offset)
{
    return (uint64_t)region << 32 | (uint32_t)offset;
}

static inline tf_ref tf_address_region(uint64_t key)
{
    return (tf_ref)(key >> 32);
}

static inline int32_t tf_address_offset(uint64_t key)
{
    return (int32_t)(uint32_t)key;
}

#endif
