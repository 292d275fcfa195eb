#include "common/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

struct tf_map_slot {
    uint64_t key;
    uint32_t successor; /* the index plus one, so that a zeroed slot gives TF_NONE */
};

static struct tf_map_slot *find(const struct tf_map *map, uint64_t key)
{
    size_t at = (size_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 32);
    for (;; at++) {
        struct tf_map_slot *slot = &map->slots[at & (map->room - 1)];
        if (!slot->successor || slot->key == key)
            return slot;
    }
}

uint32_t tf_map_get(const struct tf_map *map, uint64_t key)
{
    return map->room ? find(map, key)->successor - 1 : TF_NONE;
}

static void grow(struct tf_map *map)
{
    struct tf_map old = *map;
    map->room = old.room ? 2 * old.room : 16;
    map->slots = tf_allocate(map->room, sizeof *map->slots);
    for (size_t i = 0; i < old.room; i++)
        if (old.slots[i].successor)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void tf_map_put(struct tf_map *map, uint64_t key, uint32_t index)
{
    if (2 * map->count >= map->room)
        grow(map);
    struct tf_map_slot *slot = find(map, key);
    map->count += !slot->successor;
    *slot = (struct tf_map_slot){key, index + 1};
}

void tf_map_free(struct tf_map *map)
{
    free(map->slots);
    *map = (struct tf_map){0};
}

uint32_t tf_names_add(struct tf_names *names, const char *text)
{
    uint64_t hash = tf_hash_text(TF_HASH_SEED, text);
    for (uint32_t index; (index = tf_map_get(&names->by_hash, hash)) < names->texts.count; hash++)
        if (strcmp(names->texts.at[index], text) == 0)
            return index;
    uint32_t index = (uint32_t)names->texts.count;
    *TF_APPEND(names->texts) = tf_copy_text(text);
    tf_map_put(&names->by_hash, hash, index);
    return index;
}

void tf_names_free(struct tf_names *names)
{
    TF_EACH (text, names->texts)
        free(*text);
    free(names->texts.at);
    tf_map_free(&names->by_hash);
    *names = (struct tf_names){0};
}
