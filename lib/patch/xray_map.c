#include "patch/xray_map.h"

#include <stdlib.h>

#include "base/sorted.h"
#include "patch/xray_sled.h"

static bool is_patchable(const struct tf_patchable *function, const struct tf_segment *segment)
{
    for (uint32_t i = 0; i < function->size; i++)
        if (!tf_segment_holds(segment, tf_sled_code(&function->sleds[i])) ||
            !tf_sled_is_known(&function->sleds[i]))
            return false;
    return tf_sled_is_entry(function->sleds);
}

static int by_entry(const void *a, const void *b)
{
    uintptr_t first = ((const struct tf_patchable *)a)->entry;
    uintptr_t second = ((const struct tf_patchable *)b)->entry;
    return tf_compare(first, second);
}

/* A linker that folds identical functions into one keeps the sleds of each in the map. */
static void sort_without_duplicates(struct tf_sled_table *table)
{
    qsort(table->functions, table->count, sizeof(struct tf_patchable), by_entry);
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (!kept || table->functions[i].entry != table->functions[kept - 1].entry)
            table->functions[kept++] = table->functions[i];
    table->count = kept;
}

static struct tf_patchable function_at(const struct tf_sled *first, const struct tf_sled *end)
{
    const struct tf_sled *next = first + 1;
    while (next < end && !tf_sled_is_entry(next) &&
           tf_sled_function(next) == tf_sled_function(first))
        next++;
    return (struct tf_patchable){
        .entry = tf_sled_code(first), .sleds = first, .size = (uint32_t)(next - first)};
}

static struct tf_sled_table *read_map(const struct tf_sled *first, const struct tf_sled *end,
                                      const struct tf_segment *segment, struct tf_patching *result)
{
    size_t count = 0;
    for (const struct tf_sled *sled = first; sled < end; sled++)
        count += tf_sled_is_entry(sled) && tf_segment_holds(segment, tf_sled_code(sled));
    struct tf_sled_table *table = calloc(1, sizeof *table + count * sizeof(struct tf_patchable));
    if (!table)
        return NULL;
    *table = (struct tf_sled_table){.key = first, .segment = *segment};
    bool sorted = true;
    struct tf_patchable function;
    for (const struct tf_sled *sled = first; sled < end; sled += function.size) {
        function = function_at(sled, end);
        if (!tf_segment_holds(segment, function.entry))
            continue;
        if (!is_patchable(&function, segment)) {
            if (!result->left_alone++)
                result->example = function.entry;
            continue;
        }
        sorted &= !table->count || table->functions[table->count - 1].entry < function.entry;
        table->functions[table->count++] = function;
    }
    if (!sorted)
        sort_without_duplicates(table);
    return table;
}

void tf_xray_map_read(const void *map, const void *map_end, const struct tf_stubs *hooks,
                      struct tf_patching *result)
{
    const struct tf_sled *first = map;
    struct dl_phdr_info object;
    if (first->version != TF_SLED_VERSION)
        result->failure = "its XRay sleds are of an unknown version";
    if (result->failure || !tf_object_at((uintptr_t)map, &object))
        return;
    /* Sleds that lie in no segment are those of functions that the linker has discarded. */
    for (unsigned i = 0; i < object.dlpi_phnum && !result->failure; i++) {
        struct tf_segment segment = tf_segment_of(&object, &object.dlpi_phdr[i]);
        if (object.dlpi_phdr[i].p_type != PT_LOAD || !(segment.protection & PROT_EXEC))
            continue;
        struct tf_sled_table *table = read_map(first, map_end, &segment, result);
        if (!table) {
            result->failure = "out of memory";
        } else if (table->count) {
            table->stubs = hooks;
            table->next = result->tables;
            result->tables = table;
        } else {
            free(table);
        }
    }
}
