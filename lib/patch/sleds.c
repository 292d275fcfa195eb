#include "patch/sleds.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/assert.h"
#include "base/system.h"
#include "patch/fentry_map.h"
#include "patch/fentry_sled.h"
#include "patch/xray_sled.h"
#include "process/excluded.h"

static struct tf_sled_table *installed;
static bool counting;

/* Freed when the next module comes, not at once: exit may have been called from inside malloc. */
static struct tf_sled_table *removed;

static void write_exits(const struct tf_sled_table *table, struct tf_patchable *function,
                        bool patched)
{
    if (!function->sleds) {
        uintptr_t stub = (uintptr_t)table->key;
        struct tf_segment cold = tf_fentry_cold_part(table, function);
        tf_fentry_write_exits(function->entry, function->entry + function->size, stub, patched);
        tf_fentry_write_exits(cold.low, cold.high, stub, patched);
    }
    for (uint32_t i = 1; function->sleds && i < function->size; i++)
        tf_sled_write(&function->sleds[i], table->stubs, patched);
    function->exits_patched = patched;
}

static void write_entry(const struct tf_sled_table *table, const struct tf_patchable *function,
                        bool calls)
{
    if (!function->sleds) {
        tf_fentry_write_entry(function->entry, calls);
        return;
    }
    struct tf_stubs stubs = *table->stubs;
    stubs.enter = function->aims_at_counter ? stubs.count : stubs.enter;
    tf_sled_write(function->sleds, &stubs, calls);
}

/* The target of a call can only change while no thread takes it for a call. */
static void aim_entry(const struct tf_sled_table *table, struct tf_patchable *function,
                      bool at_counter)
{
    write_entry(table, function, false);
    tf_fence_all_threads();
    function->aims_at_counter = at_counter;
    if (!function->sleds)
        tf_fentry_aim_entry(function->entry,
                            at_counter ? &table->fentry->count : &table->fentry->enter);
}

static void apply_reasons(const struct tf_sled_table *table, struct tf_patchable *function)
{
    bool allowed = !function->excluded && !function->off;
    bool wanted = allowed && !function->throttled;
    bool counts = allowed && function->throttled && counting;
    if (wanted && !function->exits_patched)
        write_exits(table, function, true);
    if ((wanted || counts) && counts != function->aims_at_counter)
        aim_entry(table, function, counts);
    if (wanted != function->entry_patched || counts != function->entry_counts)
        write_entry(table, function, wanted || counts);
    function->entry_patched = wanted;
    function->entry_counts = counts;
    TF_ASSERT(function->exits_patched || !function->entry_patched);
}

static void set_off(const struct tf_sled_table *table, struct tf_patchable *function,
                    tf_has_rule *spared)
{
    function->off = spared && !spared(function->entry);
    apply_reasons(table, function);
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

static struct tf_sled_table **link_to(const void *key)
{
    struct tf_sled_table **link = &installed;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

/* None of the module's functions has run yet, so no call needs an exit. */
static void set_first_reasons(struct tf_sled_table *table, tf_has_rule *spared)
{
    for (size_t i = 0; i < table->count; i++) {
        struct tf_patchable *function = &table->functions[i];
        function->excluded = function->unwanted || tf_is_excluded(function->entry);
        set_off(table, function, spared);
        if (!function->entry_patched && function->exits_patched)
            write_exits(table, function, false);
    }
}

static enum tf_sled_failure prepare(struct tf_sled_table *table, tf_has_rule *spared)
{
    const struct tf_stubs *hooks = table->stubs;
    if (!tf_segment_set_writable(&table->segment, true))
        return hooks ? TF_SLEDS_STAY_UNPATCHED : TF_SLEDS_STAY_PATCHED;
    bool in_reach =
        !hooks || (table->stubs = tf_stubs_near(table->segment.low, table->segment.high, hooks));
    if (in_reach)
        set_first_reasons(table, spared);
    tf_segment_set_writable(&table->segment, false);
    return in_reach ? TF_SLEDS_WORK : TF_SLEDS_OUT_OF_REACH;
}

static bool is_installed(const struct tf_sled_table *table)
{
    for (const struct tf_sled_table *other = installed; other; other = other->next)
        if (other->key == table->key && other->segment.low == table->segment.low)
            return true;
    return false;
}

enum tf_sled_failure tf_sleds_install(struct tf_sled_table **list, tf_has_rule *spared)
{
    enum tf_sled_failure worst = TF_SLEDS_WORK;
    for (struct tf_sled_table *table; (table = *list);) {
        bool is_new = !is_installed(table);
        enum tf_sled_failure failure = is_new ? prepare(table, spared) : TF_SLEDS_WORK;
        worst = MAX(worst, failure);
        if (!is_new || failure > TF_SLEDS_STAY_PATCHED) {
            list = &table->next;
            continue;
        }
        *list = table->next;
        table->next = installed;
        installed = table;
    }
    return worst;
}

void tf_sleds_remove(const void *key)
{
    for (struct tf_sled_table **link, *table; (table = *(link = link_to(key)));) {
        *link = table->next;
        table->next = TF_LOAD(removed);
        while (!TF_SWAP_IF(removed, table->next, table)) {
        }
    }
}

static struct tf_patchable *find(uintptr_t address, struct tf_sled_table **holder)
{
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        size_t low = 0, high = tf_segment_holds(&table->segment, address) ? table->count : 0;
        while (low < high) {
            size_t middle = (low + high) / 2;
            uintptr_t entry = table->functions[middle].entry;
            if (address - entry < TF_SLED_SIZE && !table->functions[middle].unwanted) {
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
    /* -finstrument-functions knows a function by its start. This is a sled that we have missed. */
    for (const struct tf_sled_table *table = installed; table; table = table->next)
        if (table->index && tf_segment_holds(&table->segment, address) &&
            !tf_fentry_is_function(table, address))
            return TF_SLED_FAILED;
    const struct tf_loaded *loaded = tf_loaded_at(address);
    for (const struct tf_sled_table *table = installed; loaded && table; table = table->next)
        if (table->segment.low - loaded->module.low < loaded->module.high - loaded->module.low)
            return TF_SLED_MISSING;
    return TF_SLED_CLOSED;
}

/* A cold part of the function may lie before its entry. */
static struct tf_segment extent_of(const struct tf_sled_table *table,
                                   const struct tf_patchable *function)
{
    struct tf_segment extent = {function->entry, function->entry, table->segment.protection};
    if (!function->sleds) {
        struct tf_segment cold = tf_fentry_cold_part(table, function);
        extent.low = MIN(extent.low, cold.low);
        extent.high = MAX(extent.high + function->size, cold.high);
    }
    for (uint32_t i = 0; function->sleds && i < function->size; i++) {
        uintptr_t code = tf_sled_code(&function->sleds[i]);
        extent.low = MIN(extent.low, code);
        extent.high = MAX(extent.high, code + TF_SLED_SIZE);
    }
    return extent;
}

enum tf_sled_outcome tf_sleds_set_throttled(uintptr_t address, bool throttled)
{
    struct tf_sled_table *table;
    struct tf_patchable *function = find(address, &table);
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

bool tf_sleds_set_counting(bool on)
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
        struct tf_segment extent = {
            table->functions[first].entry,
            MIN(table->functions[end - 1].entry + TF_SLED_SIZE, table->segment.high),
            table->segment.protection};
        if (!tf_segment_set_writable(&extent, true))
            return false;
        for (size_t i = first; i < end; i++)
            if (table->functions[i].throttled)
                apply_reasons(table, &table->functions[i]);
        tf_segment_set_writable(&extent, false);
    }
    return true;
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
    struct tf_patchable *function = find(address, &table);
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
    struct tf_patchable *function = find(address, &table);
    if (function)
        function->is_open = true;
}

void tf_sleds_remove_exits_of_all(void)
{
    for (struct tf_sled_table *table = installed; table; table = table->next) {
        if (!tf_segment_set_writable(&table->segment, true))
            continue;
        for (size_t i = 0; i < table->count; i++) {
            struct tf_patchable *function = &table->functions[i];
            if (function->off && function->exits_patched && !function->is_open)
                write_exits(table, function, false);
            function->is_open = false;
        }
        tf_segment_set_writable(&table->segment, false);
    }
}
