#include "process/module.h"

struct tf_wrappers tf_wrappers, tf_gomp_wrappers;
uint64_t tf_unloads;
uint32_t tf_unloads_under_way;
bool tf_unloads_are_held;
_Thread_local unsigned tf_unload_depth __attribute__((tls_model("initial-exec")));

static struct tf_loaded *first;

struct tf_loaded *tf_modules_first(void)
{
    return TF_ACQUIRE(first);
}

void tf_modules_add(struct tf_loaded *loaded)
{
    loaded->next = TF_LOAD(first);
    while (!TF_SWAP_IF(first, loaded->next, loaded)) {
    }
}

struct tf_loaded *tf_loaded_at(uintptr_t address)
{
    for (struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next)
        if (address >= loaded->module.low && address < loaded->module.high &&
            !TF_LOAD(loaded->module.unloaded))
            return loaded;
    return NULL;
}

tf_ref tf_module_at(uintptr_t address)
{
    struct tf_loaded *loaded = tf_loaded_at(address);
    if (!loaded)
        return 0;
    tf_ref stored = TF_ACQUIRE(loaded->stored);
    if (stored)
        return stored;

    tf_ref path = tf_table_text(loaded->path, TF_NEED_VITAL);
    struct tf_module *module = path ? tf_table_alloc(sizeof *module, TF_NEED_VITAL) : NULL;
    if (!module) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return 0;
    }
    *module = loaded->module;
    module->path = path;
    if (!TF_SWAP_IF(loaded->stored, stored, tf_ref_of(module)))
        return stored;
    tf_table_publish(&tf_buffer.header->modules, module, &module->next);
    return tf_ref_of(module);
}

bool tf_module_is_instrumented(const struct tf_loaded *loaded)
{
    const struct tf_header *header = tf_buffer.header;
    tf_ref stored = TF_ACQUIRE(loaded->stored);
    if (loaded->module.hooks || !stored || !(TF_LOAD(header->hooks) >> TF_HOOK_INSTRUMENT & 1))
        return loaded->module.hooks;
    TF_FOR_EACH (struct tf_region, region, header->regions)
        if (TF_LOAD(region->module) == stored && region->class_ == TF_CLASS_FUNCTION &&
            !region->name && !(TF_LOAD(region->flags) & TF_REGION_SITE))
            return true;
    return false;
}
