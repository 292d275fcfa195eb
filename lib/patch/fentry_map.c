#include "patch/fentry_map.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/unwind_index.h"
#include "patch/fentry_sled.h"

struct fentry_search {
    const struct tf_unwind_index *index;
    const struct tf_fentry_stubs *stubs;
};

static const struct tf_unwind_index *index_of(const struct dl_phdr_info *object)
{
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        struct tf_segment segment = tf_segment_of(object, &object->dlpi_phdr[i]);
        if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            return tf_unwind_index_in((const void *)segment.low, segment.high - segment.low);
    }
    return NULL;
}

static uintptr_t start_of(const struct tf_unwind_index *index, uint32_t i)
{
    return tf_unwind_start(index, (uintptr_t)index, i);
}

/* A thunk has an exit and no entry. So has a cold part that only makes a tail call. If we take one
 * for a thunk, the entry of the function that it calls still ends the call. */
static bool is_thunk(const struct fentry_search *search, const struct tf_segment *segment,
                     uintptr_t start, uintptr_t end)
{
    uintptr_t target = tf_fentry_thunk_target(start, end, search->stubs->exit);
    return tf_segment_holds(segment, target) &&
           tf_fentry_find_entry(target, segment->high, search->stubs->enter);
}

/* Counts those in `segment`, and stores them unless `functions` is null. Each is taken to reach up
 * to the next. */
static size_t find_functions(const struct fentry_search *search, const struct tf_segment *segment,
                             struct tf_patchable *functions)
{
    size_t count = 0;
    for (uint32_t i = 0; i < search->index->count; i++) {
        uintptr_t start = start_of(search->index, i);
        uintptr_t end = MIN(start_of(search->index, i + 1), segment->high);
        if (!tf_segment_holds(segment, start))
            continue;
        uintptr_t entry = tf_fentry_find_entry(start, end, search->stubs->enter);
        if (!entry && !is_thunk(search, segment, start, end))
            continue;
        if (functions)
            functions[count] = (struct tf_patchable){
                .entry = entry ?: start,
                .size = (uint32_t)(end - (entry ?: start)),
                .unwanted =
                    !entry || tf_fentry_begins_by_calling(entry, end, search->stubs->instrument),
                .entry_patched = entry,
                .exits_patched = true};
        count++;
    }
    return count;
}

bool tf_fentry_map_read(const struct tf_fentry_stubs *stubs, struct tf_patching *result)
{
    struct dl_phdr_info object;
    if (!tf_object_at(stubs->enter, &object))
        return false;
    struct fentry_search search = {index_of(&object), stubs};
    if (!search.index && !result->tables)
        result->failure = "it has no unwind index, which sleds of GCC need; link it with "
                          "-Wl,--eh-frame-hdr";
    bool found = false;
    for (unsigned i = 0; search.index && i < object.dlpi_phnum; i++) {
        struct tf_segment segment = tf_segment_of(&object, &object.dlpi_phdr[i]);
        bool is_code = object.dlpi_phdr[i].p_type == PT_LOAD && (segment.protection & PROT_EXEC);
        size_t count = is_code ? find_functions(&search, &segment, NULL) : 0;
        if (!count)
            continue;
        struct tf_sled_table *table = malloc(sizeof *table + count * sizeof *table->functions);
        if (!table) {
            result->failure = "out of memory";
            return false;
        }
        *table = (struct tf_sled_table){
            result->tables, (const void *)stubs->exit, segment, NULL, search.index, stubs, count};
        find_functions(&search, &segment, table->functions);
        result->tables = table;
        for (size_t j = 0; j < count; j++)
            found |= !table->functions[j].unwanted;
    }
    return found;
}

struct tf_segment tf_fentry_cold_part(const struct tf_sled_table *table,
                                      const struct tf_patchable *function)
{
    struct tf_segment part = {function->entry, function->entry, table->segment.protection};
    uintptr_t target = tf_fentry_find_cold(function->entry, function->entry + function->size,
                                           (uintptr_t)table->key);
    uint32_t before = tf_unwind_count_up_to(table->index, (uintptr_t)table->index, target);
    if (!before || !tf_segment_holds(&table->segment, start_of(table->index, before - 1)))
        return part;
    uintptr_t start = start_of(table->index, before - 1);
    uintptr_t end = MIN(start_of(table->index, before), table->segment.high);
    if (target < end) {
        part.low = start;
        part.high = end;
    }
    return part;
}

bool tf_fentry_is_function(const struct tf_sled_table *table, uintptr_t address)
{
    uint32_t before = tf_unwind_count_up_to(table->index, (uintptr_t)table->index, address);
    return before && start_of(table->index, before - 1) == address;
}
