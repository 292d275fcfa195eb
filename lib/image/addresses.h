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

/* What a key stands for. Regions are given by their ids. */
struct tf_address_place {
    uint32_t owner; /* whose exclusive time it is: `function`, or a construct or region in that */
    uint32_t function; /* the sampled region that has the code */
    int32_t offset;    /* from its address, so it holds wherever the module is loaded again */
};

#define TF_ADDRESS_ID_BITS 21
#define TF_ADDRESS_IDS (1U << TF_ADDRESS_ID_BITS)
#define TF_ADDRESS_REACH (1 << 21) /* offsets are nearer to 0 than this */

static inline uint64_t tf_address_key(struct tf_address_place place)
{
    return (uint64_t)(place.offset + TF_ADDRESS_REACH) << 2 * TF_ADDRESS_ID_BITS |
           (uint64_t)place.function << TF_ADDRESS_ID_BITS | place.owner;
}

static inline struct tf_address_place tf_address_place_of(uint64_t key)
{
    return (struct tf_address_place){(uint32_t)(key % TF_ADDRESS_IDS),
                                     (uint32_t)(key >> TF_ADDRESS_ID_BITS) % TF_ADDRESS_IDS,
                                     (int32_t)(key >> 2 * TF_ADDRESS_ID_BITS) - TF_ADDRESS_REACH};
}

#endif
