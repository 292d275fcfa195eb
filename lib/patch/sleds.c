#include "patch/sleds.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/assert.h"
#include "base/segment.h"
#include "base/sorted.h"
#include "base/system.h"
#include "patch/encoding.h"
#include "process/excluded.h"

struct patchable {
    uintptr_t entry;
    const struct tf_sled *sleds; /* the entry's is the first */
    uint32_t sled_count;
    bool excluded : 1, throttled : 1, off : 1;
    bool entry_patched, entry_counts, exits_patched, is_open;
};

/* The functions in one segment of a module. A linker may put data between two segments of code, and
 * they may be further apart than a branch reaches. */
struct tf_sled_table {
    struct tf_sled_table *next;
    const void *map;
    struct tf_segment segment;
    const struct tf_stubs *stubs;
    size_t count;
    struct patchable functions[]; /* by address */
};

static struct tf_sled_table *installed;
static bool counting;

/* Freed when the next module comes, not at once: exit may have been called from inside malloc. */
static struct tf_sled_table *removed;

static void write_exits(const struct tf_sled_table *table, struct patchable *function, bool patched)
{
    for (uint32_t i = 1; i < function->sled_count; i++)
        tf_sled_write(&function->sleds[i], table->stubs, patched);
    function->exits_patched = patched;
}

static void apply_reasons(const struct tf_sled_table *table, struct patchable *function)
{
    bool wanted = !function->excluded && !function->throttled && !function->off;
    bool counts = counting && function->throttled && !function->excluded && !function->off;
    if (wanted && !function->exits_patched)
        write_exits(table, function, true);
    /* The target of a call can only change while no thread takes it for a call. */
    if ((wanted && function->entry_counts) || (counts && function->entry_patched)) {
        tf_sled_write(function->sleds, table->stubs, false);
        tf_fence_all_threads();
    }
    struct tf_stubs stubs = *table->stubs;
    stubs.enter = counts ? stubs.count : stubs.enter;
    if (wanted != function->entry_patched || counts != function->entry_counts)
        tf_sled_write(function->sleds, &stubs, wanted || counts);
    function->entry_patched = wanted;
    function->entry_counts = counts;
    TF_ASSERT(function->exits_patched || !function->entry_patched);
}

static void set_off(const struct tf_sled_table *table, struct patchable *function,
                    tf_has_rule *spared)
{
    function->off = spared && !spared(function->entry);
    apply_reasons(table, function);
}

static bool is_patchable(const struct patchable *function, const struct tf_segment *segment)
{
    for (uint32_t i = 0; i < function->sled_count; i++)
        if (!tf_segment_holds(segment, tf_sled_code(&function->sleds[i])) ||
            !tf_sled_is_known(&function->sleds[i]))
            return false;
    return tf_sled_is_entry(function->sleds);
}

static int by_entry(const void *a, const void *b)
{
    uintptr_t first = ((const struct patchable *)a)->entry;
    uintptr_t second = ((const struct patchable *)b)->entry;
    return tf_compare(first, second);
}

/* A linker that folds identical functions into one keeps the sleds of each in the map. */
static void sort_without_duplicates(struct tf_sled_table *table)
{
    qsort(table->functions, table->count, sizeof(struct patchable), by_entry);
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (!kept || table->functions[i].entry != table->functions[kept - 1].entry)
            table->functions[kept++] = table->functions[i];
    table->count = kept;
}

static struct patchable function_at(const struct tf_sled *first, const struct tf_sled *end)
{
    const struct tf_sled *next = first + 1;
    while (next < end && !tf_sled_is_entry(next) &&
           tf_sled_function(next) == tf_sled_function(first))
        next++;
    return (struct patchable){
        .entry = tf_sled_code(first), .sleds = first, .sled_count = (uint32_t)(next - first)};
}

static struct tf_sled_table *read_map(const struct tf_sled *first, const struct tf_sled *end,
                                      const struct tf_segment *segment, struct tf_patching *result)
{
    size_t count = 0;
    for (const struct tf_sled *sled = first; sled < end; sled++)
        count += tf_sled_is_entry(sled) && tf_segment_holds(segment, tf_sled_code(sled));
    struct tf_sled_table *table = calloc(1, sizeof *table + count * sizeof(struct patchable));
    if (!table)
        return NULL;
    *table = (struct tf_sled_table){.map = first, .segment = *segment};
    bool sorted = true;
    struct patchable function;
    for (const struct tf_sled *sled = first; sled < end; sled += function.sled_count) {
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

struct tf_sled_table *tf_sleds_read(const void *map, const void *map_end,
                                    struct tf_patching *result)
{
    struct tf_sled_table *list = NULL, **last = &list;
    const struct tf_sled *first = map;
    struct dl_phdr_info object;
    if (first->version != TF_SLED_VERSION)
        result->failure = "its XRay sleds are of an unknown version";
    if (result->failure || !tf_object_at((uintptr_t)map, &object))
        return NULL;
    /* Sleds that lie in no segment are those of functions that the linker has discarded. */
    for (unsigned i = 0; i < object.dlpi_phnum && !result->failure; i++) {
        struct tf_segment segment = tf_segment_of(&object, &object.dlpi_phdr[i]);
        if (object.dlpi_phdr[i].p_type != PT_LOAD || !(segment.protection & PROT_EXEC))
            continue;
        struct tf_sled_table *table = read_map(first, map_end, &segment, result);
        if (!table) {
            result->failure = "out of memory";
        } else if (table->count) {
            *last = table;
            last = &table->next;
        } else {
            free(table);
        }
    }
    return list;
}

static void free_list(struct tf_sled_table *list)
{
    for (struct tf_sled_table *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void tf_sleds_free(struct tf_sled_table *list)
{
    free_list(list);
    free_list(__atomic_exchange_n(&removed, NULL, __ATOMIC_ACQUIRE));
}

static struct tf_sled_table **link_to(const void *map)
{
    struct tf_sled_table **link = &installed;
    while (*link && (*link)->map != map)
        link = &(*link)->next;
    return link;
}

bool tf_sleds_are_installed(const void *map)
{
    return *link_to(map);
}

const char *tf_sleds_install(struct tf_sled_table **list, const struct tf_stubs *hooks,
                             tf_has_rule *spared)
{
    for (struct tf_sled_table *table; (table = *list);) {
        if (!tf_segment_set_writable(&table->segment, true))
            return "the system forbids writing to code (W^X), which XRay needs; build with "
                   "'tracefit cc --hook instrument-functions', or set TRACEFIT_SAMPLE_PERIOD";
        table->stubs = tf_stubs_near(table->segment.low, table->segment.high, hooks);
        for (size_t i = 0; table->stubs && i < table->count; i++) {
            table->functions[i].excluded = tf_is_excluded(table->functions[i].entry);
            set_off(table, &table->functions[i], spared);
        }
        tf_segment_set_writable(&table->segment, false);
        if (!table->stubs)
            return "there is no free address near its code";
        *list = table->next;
        table->next = installed;
        installed = table;
    }
    return NULL;
}

void tf_sleds_remove(const void *map)
{
    for (struct tf_sled_table **link, *table; (table = *(link = link_to(map)));) {
        *link = table->next;
        table->next = TF_LOAD(removed);
        while (!TF_SWAP_IF(removed, table->next, table)) {
        }
    }
}

static struct patchable *find(uintptr_t address, struct tf_sled_table **holder)
{
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        size_t low = 0, high = tf_segment_holds(&table->segment, address) ? table->count : 0;
        while (low < high) {
            size_t middle = (low + high) / 2;
            uintptr_t entry = table->functions[middle].entry;
            if (address - entry < TF_SLED_SIZE) {
                *holder = table;
                return &table->functions[middle];
            }
            if (address < entry)
                high = middle;
            else
                low = middle + 1;
        }
    }
    return NULL;
}

static enum tf_sled_outcome why_not_found(uintptr_t address)
{
    const struct tf_loaded *loaded = tf_loaded_at(address);
    for (const struct tf_sled_table *table = installed; loaded && table; table = table->next)
        if (table->segment.low - loaded->module.low < loaded->module.high - loaded->module.low)
            return TF_SLED_MISSING;
    return TF_SLED_CLOSED;
}

/* A cold part of the function may lie before its entry. */
static struct tf_segment extent_of(const struct tf_sled_table *table,
                                   const struct patchable *function)
{
    struct tf_segment extent = {UINTPTR_MAX, 0, table->segment.protection};
    for (uint32_t i = 0; i < function->sled_count; i++) {
        uintptr_t code = tf_sled_code(&function->sleds[i]);
        extent.low = MIN(extent.low, code);
        extent.high = MAX(extent.high, code + TF_SLED_SIZE);
    }
    return extent;
}

enum tf_sled_outcome tf_sleds_set_throttled(uintptr_t address, bool throttled)
{
    struct tf_sled_table *table;
    struct patchable *function = find(address, &table);
    if (!function)
        return why_not_found(address);
    struct tf_segment extent = extent_of(table, function);
    if (!tf_segment_set_writable(&extent, true))
        return TF_SLED_FAILED;
    function->throttled = throttled;
    apply_reasons(table, function);
    tf_segment_set_writable(&extent, false);
    return TF_SLED_CHANGED;
}

void tf_sleds_set_counting(bool on)
{
    counting = on;
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        size_t first = 0, end = table->count;
        while (first < end && !table->functions[first].throttled)
            first++;
        while (first < end && !table->functions[end - 1].throttled)
            end--;
        if (first == end)
            continue;
        struct tf_segment extent = {table->functions[first].entry,
                                    table->functions[end - 1].entry + TF_SLED_SIZE,
                                    table->segment.protection};
        if (!tf_segment_set_writable(&extent, true))
            continue;
        for (size_t i = first; i < end; i++)
            if (table->functions[i].throttled)
                apply_reasons(table, &table->functions[i]);
        tf_segment_set_writable(&extent, false);
    }
}

void tf_sleds_set_off(tf_has_rule *spared)
{
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        if (!tf_segment_set_writable(&table->segment, true))
            continue;
        for (size_t i = 0; i < table->count; i++)
            set_off(table, &table->functions[i], spared);
        tf_segment_set_writable(&table->segment, false);
    }
}

void tf_sleds_remove_exits(uintptr_t address)
{
    struct tf_sled_table *table;
    struct patchable *function = find(address, &table);
    if (!function || function->entry_patched)
        return;
    struct tf_segment extent = extent_of(table, function);
    if (tf_segment_set_writable(&extent, true)) {
        write_exits(table, function, false);
        tf_segment_set_writable(&extent, false);
    }
}

void tf_sleds_mark_open(uintptr_t address)
{
    struct tf_sled_table *table;
    struct patchable *function = find(address, &table);
    if (function)
        function->is_open = true;
}

void tf_sleds_remove_exits_of_all(void)
{
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        if (!tf_segment_set_writable(&table->segment, true))
            continue;
        for (size_t i = 0; i < table->count; i++) {
            struct patchable *function = &table->functions[i];
            if (function->off && function->exits_patched && !function->is_open)
                write_exits(table, function, false);
            function->is_open = false;
        }
        tf_segment_set_writable(&table->segment, false);
    }
}
