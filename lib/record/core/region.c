#include "record/core/region.h"

#include "process/module.h"
#include "process/rule_index.h"
#include "record/core/chain.h"
#include "record/core/entries.h"

static tf_ref *buckets;
static uint32_t bucket_mask;

/* Set aside at the start, and listed when first needed. */
static struct tf_region *others;
static uint32_t others_listed;

void tf_regions_init(void)
{
    uint32_t count = 1U << tf_log2(tf_buffer.header->tables_size / 256);
    buckets = tf_table_alloc(count * sizeof *buckets, TF_NEED_VITAL);
    bucket_mask = count - 1;

    others = tf_table_alloc(TF_CLASS_N * sizeof *others, TF_NEED_VITAL);
    others_listed = 0;
    for (unsigned class_ = 0; class_ < TF_CLASS_N; class_++) {
        others[class_].name = tf_table_text(tf_classes[class_].other, TF_NEED_VITAL);
        others[class_].class_ = (uint8_t)class_;
        others[class_].role = TF_ROLE_ARTIFICIAL;
        others[class_].activity = (uint8_t)tf_classes[class_].activity;
        others[class_].id = tf_buffer.header->region_count++;
    }
}

static struct tf_region *other(enum tf_class class_)
{
    struct tf_region *region = &others[class_];
    if (!(__atomic_fetch_or(&others_listed, 1U << class_, __ATOMIC_RELAXED) >> class_ & 1))
        tf_table_publish(&tf_buffer.header->regions, region, &region->next);
    tf_count_limit(TF_LIMIT_REGIONS, 1);
    return region;
}

static tf_ref *bucket_of(uintptr_t address, const char *name)
{
    uint64_t value = address;
    for (const char *letter = name; letter && *letter; letter++)
        value = value * 31 + (uint8_t)*letter;
    return &buckets[value * UINT64_C(0x9e3779b97f4a7c15) >> 32 & bucket_mask];
}

static bool same_text(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static bool matches(struct tf_region *region, const struct tf_region_spec *spec)
{
    if (region->address != spec->address || region->class_ != spec->class_ ||
        ((TF_LOAD(region->flags) ^ spec->flags) & TF_REGION_SITE))
        return false;
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    return !(module && TF_LOAD(module->unloaded)) && same_text(tf_at(region->name), spec->name);
}

static struct tf_region *find(tf_ref first, const struct tf_region_spec *spec)
{
    struct tf_region *region = tf_at(first);
    while (region && !matches(region, spec))
        region = tf_at(region->chain);
    return region;
}

static struct tf_region *create(struct tf_thread_state *state, const struct tf_region_spec *spec)
{
    if (TF_LOAD(tf_buffer.header->region_count) >= TF_MAX_REGIONS - TF_MAX_THREADS)
        return NULL;
    tf_ref name = tf_table_text(spec->name, TF_NEED_REGION);
    /* Samples reach every function of every library, and must leave room for exact hooks. */
    enum tf_need need = spec->class_ == TF_CLASS_SAMPLE && !spec->name && !spec->is_one_of_few
                            ? TF_NEED_SAMPLED_FUNCTION
                            : TF_NEED_REGION;
    struct tf_region *region = name || !spec->name ? tf_entry_alloc(state, need) : NULL;
    if (!region)
        return NULL;
    region->name = name;
    region->file = tf_table_text(spec->file, TF_NEED_PATH);
    region->line = spec->line;
    region->address = spec->address;
    region->module = spec->address ? tf_module_at(spec->address) : 0;
    region->class_ = (uint8_t)spec->class_;
    region->role = (uint8_t)spec->role;
    region->activity = (uint8_t)spec->activity;
    region->flags = (uint8_t)spec->flags;
    region->id = TF_FETCH_ADD(tf_buffer.header->region_count, 1);
    /* Listed before anyone can find it. If a twin wins below, this one just has no calls. */
    tf_table_publish(&tf_buffer.header->regions, region, &region->next);
    tf_rules_mark(region);
    __atomic_fetch_or(&tf_buffer.classes_seen, 1U << spec->class_, __ATOMIC_RELAXED);
    return region;
}

struct tf_region *tf_region_define(struct tf_thread_state *state, const struct tf_region_spec *spec)
{
    tf_ref *bucket = bucket_of(spec->address, spec->name);
    tf_ref first = TF_ACQUIRE(*bucket);
    struct tf_region *found = find(first, spec);
    if (found)
        return found;
    struct tf_region *region = create(state, spec);
    if (!region)
        return other(spec->class_);
    do
        region->chain = first;
    while (!TF_SWAP_IF(*bucket, first, tf_ref_of(region)) && !(found = find(first, spec)));
    return found ? found : region;
}

struct tf_region *tf_region_named(enum tf_class class_, const char *name)
{
    const struct tf_class_info *info = &tf_classes[class_];
    struct tf_region_spec spec = {
        .name = name, .class_ = class_, .role = info->role, .activity = info->activity};
    return tf_region_define(NULL, &spec);
}

struct tf_region *tf_region_of_key(struct tf_thread_state *state, uint64_t key)
{
    if (!tf_key_is_function(key))
        return (struct tf_region *)key;
    struct tf_region_spec spec = {
        .address = key, .class_ = TF_CLASS_FUNCTION, .role = TF_ROLE_FUNCTION};
    return tf_region_define(state, &spec);
}

struct tf_region *tf_region_of_function(uintptr_t address)
{
    struct tf_region_spec spec = {.address = address, .class_ = TF_CLASS_FUNCTION};
    return find(TF_ACQUIRE(*bucket_of(address, NULL)), &spec);
}

void tf_regions_move(tf_ref module, uintptr_t shift)
{
    TF_FOR_EACH (struct tf_region, region, tf_buffer.header->regions) {
        if (TF_LOAD(region->module) != module)
            continue;
        tf_chain_move(bucket_of(region->address, tf_at(region->name)),
                      bucket_of(region->address + shift, tf_at(region->name)), region,
                      &region->chain);
        TF_STORE(region->address, region->address + shift);
    }
}

void tf_hook_is_active(enum tf_hook hook)
{
    struct tf_header *header = tf_image();
    if (header && !(TF_LOAD(header->hooks) >> hook & 1))
        __atomic_fetch_or(&header->hooks, 1U << hook, __ATOMIC_RELAXED);
}
