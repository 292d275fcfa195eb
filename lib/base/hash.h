/* Hashes of a text (FNV-1a) and of a number. They need no libc. Their values are stored in images,
 * shown in names and compared between ranks, so they must not change. */
#ifndef TF_BASE_HASH_H
#define TF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define TF_HASH_SEED UINT64_C(0xcbf29ce484222325)

/* Of at most `limit` bytes of a string. */
static inline uint64_t tf_fnv1a(uint64_t hash, uint64_t prime, const char *text, size_t limit)
{
    for (size_t i = 0; i < limit && text[i]; i++)
        hash = (hash ^ (uint8_t)text[i]) * prime;
    return hash;
}

/* `seed` is TF_HASH_SEED, or the hash of what came before. */
static inline uint64_t tf_hash_prefix(uint64_t seed, const char *text, size_t length)
{
    return tf_fnv1a(seed, UINT64_C(0x100000001b3), text, length);
}

static inline uint64_t tf_hash_text(uint64_t seed, const char *text)
{
    return tf_hash_prefix(seed, text, SIZE_MAX);
}

/* For a hash that is printed as part of a name. */
static inline uint32_t tf_hash_text32(const char *text)
{
    return (uint32_t)tf_fnv1a(0, 0x01000193, text, SIZE_MAX);
}

/* Spreads the bits of `value`, and keeps 0. */
static inline uint64_t tf_scramble(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}

#endif
