#include "monitor/estimates/tracked.h"

#include "base/clock.h"
#include "buffer/tables.h"
#include "monitor/stacks/frames.h"
#include "record/counters.h"

#define CHUNK 32U

static struct tf_tracked *first;
static struct tf_tracked *by_slot[TF_COUNTER_SLOTS + 1];

struct tf_tracked *tf_tracked_first(void)
{
    return first;
}

struct tf_estimates_table *tf_tracked_table(void)
{
    tf_ref *section = &tf_image()->sections[TF_SECTION_ESTIMATES];
    if (!*section)
        TF_RELEASE(*section,
                   tf_ref_of(tf_table_alloc(sizeof(struct tf_estimates_table), TF_NEED_VITAL)));
    return tf_at(*section);
}

struct tf_tracked *tf_tracked_new(struct tf_throttle *stored)
{
    static struct tf_tracked *chunk;
    static unsigned left;
    if (!left && (chunk = tf_map_anonymous(CHUNK * sizeof *chunk)))
        left = CHUNK;
    if (!left)
        return NULL;
    struct tf_tracked *function = &chunk[--left];
    function->stored = stored;
    function->slot = TF_NO_COUNTER;
    function->next = first;
    first = function;

    struct tf_estimates_table *table = tf_tracked_table();
    function->entry = table ? tf_table_alloc(sizeof *function->entry, TF_NEED_REGION) : NULL;
    if (table && function->entry) {
        function->entry->region = stored->region;
        tf_table_publish(&table->entries, function->entry, &function->entry->next);
    } else {
        function->entry = &function->spare;
        tf_count_limit(TF_LIMIT_TABLES, 1);
    }
    tf_tracked_follow_module(function);
    return function;
}

void tf_tracked_set_unpatched(struct tf_tracked *function, bool unpatched)
{
    function->unpatched_ns += (function->unpatched - unpatched) * (double)tf_monotonic_ns();
    function->unpatched = unpatched;
    function->switched = true;
}

double tf_tracked_take_unpatched_ns(struct tf_tracked *function, uint64_t now_ns)
{
    double now = function->unpatched ? (double)now_ns : 0, ns = function->unpatched_ns + now;
    function->unpatched_ns = -now;
    return ns;
}

static bool is_closed(const struct tf_region *region)
{
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    return module && TF_LOAD(module->unloaded);
}

void tf_tracked_follow_module(struct tf_tracked *function)
{
    const struct tf_region *region = tf_at(function->stored->region);
    uintptr_t address = is_closed(region) ? 0 : TF_LOAD(region->address);
    if (address == function->address)
        return;
    function->address = address;
    function->slot = address ? tf_counter_add(address) : TF_NO_COUNTER;
    if (address)
        function->is_hidden = address - tf_function_start(address) >= TF_ENTRY_BYTES;
    function->slow = (struct tf_slow_code){0};
    if (function->slot != TF_NO_COUNTER)
        by_slot[function->slot] = function;
}

struct tf_tracked *tf_tracked_of(const struct tf_region *region)
{
    struct tf_tracked *function =
        region->throttle ? by_slot[tf_counter_find(TF_LOAD(region->address))] : NULL;
    return function && function->stored->region == tf_ref_of(region) ? function : NULL;
}

void tf_tracked_hold(struct tf_tracked *function, tf_ref holder, double ns)
{
    struct tf_estimates_entry *entry = function->entry;
    unsigned i = 0;
    while (i < TF_HOLDERS && entry->holders[i] && entry->holders[i] != holder)
        i++;
    if (holder && i < TF_HOLDERS) {
        entry->holders[i] = holder;
        entry->held_ns[i] += (uint64_t)ns;
    }
}

void tf_tracked_publish(struct tf_tracked *function, double sample_period_ns)
{
    struct tf_prior prior = {function->mean_ns, function->own_share, sample_period_ns,
                             function->is_hidden || !function->stored->unpatched};
    struct tf_estimate estimate = tf_estimator_result(&function->estimator, prior);
    function->stored->missed_calls = (uint64_t)estimate.calls;
    function->stored->missed_ns = (uint64_t)estimate.ns;
    function->entry->calls_error = (uint64_t)estimate.calls_error;
    function->entry->error_ns = (uint64_t)estimate.error_ns;
    function->entry->own_ns = (uint64_t)estimate.own_ns;
    function->entry->sampled_ns = (uint64_t)estimate.sampled_ns;
}
