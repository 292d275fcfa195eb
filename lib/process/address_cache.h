/* A lock-free, set-associative cache of one word for each code address, shared by all threads. Any
 * entry may be evicted, and closing a library invalidates all of them. */
#ifndef TF_PROCESS_ADDRESS_CACHE_H
#define TF_PROCESS_ADDRESS_CACHE_H

#include "process/module.h"

#define TF_ADDRESS_CACHE_WAYS 4U

/* `check` is the key XOR the value, so an entry that two writers have torn matches no key. */
struct tf_address_cache_set {
    _Alignas(64) struct {
        uint64_t check, value;
    } ways[TF_ADDRESS_CACHE_WAYS];
};

/* `tag`, below 256, keeps several entries for one address apart. */
static inline uint64_t tf_address_cache_key(uintptr_t address, unsigned tag)
{
    return (address + ((uint64_t)tag << 56)) * UINT64_C(0x9e3779b97f4a7c15) +
           tf_unload_count() * UINT64_C(0xd6e8feb86659fd93);
}

/* `count` is a power of two. Returns 0 if the key is unknown. */
static inline uint64_t tf_address_cache_find(const struct tf_address_cache_set *sets, size_t count,
                                             uint64_t key)
{
    const struct tf_address_cache_set *set = &sets[key >> 40 & (count - 1)];
    for (unsigned way = 0; way < TF_ADDRESS_CACHE_WAYS; way++) {
        uint64_t value = TF_ACQUIRE(set->ways[way].value);
        if ((TF_LOAD(set->ways[way].check) ^ value) == key)
            return value;
    }
    return 0;
}

/* Evicts the oldest entry of the set. */
static inline void tf_address_cache_add(struct tf_address_cache_set *sets, size_t count,
                                        uint64_t key, uint64_t value)
{
    struct tf_address_cache_set *set = &sets[key >> 40 & (count - 1)];
    for (unsigned way = TF_ADDRESS_CACHE_WAYS; --way > 0;) {
        TF_STORE(set->ways[way].check, TF_LOAD(set->ways[way - 1].check));
        TF_RELEASE(set->ways[way].value, TF_ACQUIRE(set->ways[way - 1].value));
    }
    TF_STORE(set->ways[0].check, key ^ value);
    TF_RELEASE(set->ways[0].value, value);
}

#endif
