/* A hash map from numbers to indexes, and one from texts to indexes. Zeroed ones are empty. */
#ifndef TF_COMMON_MAP_H
#define TF_COMMON_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "common/memory.h"

/* No index: absent, undefined or not known. */
#define TF_NONE UINT32_MAX

struct tf_map {
    struct tf_map_slot *slots;
    size_t count, room;
};

static inline uint64_t tf_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

uint32_t tf_map_get(const struct tf_map *map, uint64_t key);
/* `index` is not TF_NONE. */
void tf_map_put(struct tf_map *map, uint64_t key, uint32_t index);
void tf_map_free(struct tf_map *map);

struct tf_names {
    TF_ARRAY(char *) texts;
    struct tf_map by_hash;
};

/* Equal texts get one index; a new one gets the next. */
uint32_t tf_names_add(struct tf_names *names, const char *text);
void tf_names_free(struct tf_names *names);

#endif
