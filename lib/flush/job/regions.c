#include "flush/job/regions.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "flush/job/efficiency.h"
#include "symbols/demangle.h"
#include "symbols/symbols.h"

/* Ids that no entry has are few, so one far beyond the count of entries is damage. */
#define MAX_UNUSED_IDS 65536U

/* Naming this many regions leaves megabytes of free holes in the heap, which are worth a trim. */
#define MANY_REGIONS 10000U

/* The most debug information of one file that is unpacked inside the traced process. */
#define MAX_UNCOMPRESSED (12U << 20)
/* The same for a file that only samples have seen. The C library's would take 40 ms, and a report
 * looks up the lines of samples itself. */
#define MAX_SAMPLED_UNCOMPRESSED (2U << 20)

/* A region of the image while it gets its name. Texts are indexes of strings. */
struct named {
    const struct tf_region *region;
    struct tf_region_key key;
    uint32_t image_id, mangled, last_line;
    bool stripped, unnamed;
};

struct open_module {
    const char *path;
    uint64_t bias;
    struct tf_module_names file;
};

void tf_modules_start(struct tf_table *modules)
{
    *modules = (struct tf_table){.value_size = sizeof(struct tf_module_names)};
}

void tf_modules_free(struct tf_table *modules)
{
    for (uint32_t i = 0; i < modules->count; i++) {
        struct tf_module_names *file = tf_table_value(modules, i);
        tf_symbols_close(file->symbols);
        tf_table_free(&file->places);
        tf_table_free(&file->texts);
    }
    tf_table_free(modules);
}

static struct tf_module_names open_file(const struct tf_flush *flush, const struct tf_module *entry,
                                        const char *path)
{
    struct tf_module_names file = {0};
    size_t id_size = entry->build_id_size <= sizeof entry->build_id ? entry->build_id_size : 0;
    /* That name leads to the running program even if its file has been replaced. The build id
     * tells it from the dynamic linker, when that was the command. */
    if (entry->is_program && flush->request->live)
        file.symbols = tf_symbols_open("/proc/self/exe", entry->build_id, id_size, &file.error);
    if (!file.symbols)
        file.symbols = tf_symbols_open(path, entry->build_id, id_size, &file.error);
    return file;
}

struct tf_module_names *tf_module_names(struct tf_flush *flush, const struct tf_module *entry)
{
    struct tf_table *modules = flush->modules;
    if (!modules)
        return NULL;
    const char *path = tf_image_text(&flush->image, entry->path);
    struct tf_bytes key = {0};
    tf_bytes_add(&key, entry->build_id, sizeof entry->build_id);
    tf_bytes_add(&key, path, strlen(path));
    uint32_t index = key.failed ? TF_NONE : tf_table_add(modules, key.data, key.size);
    tf_bytes_free(&key);
    if (index == TF_NONE)
        return NULL;
    struct tf_module_names *file = tf_table_value(modules, index);
    if (!file->symbols && !file->error)
        *file = open_file(flush, entry, path);
    return file;
}

static struct open_module open_module(struct tf_flush *flush, tf_ref ref, bool only_sampled)
{
    const struct tf_module *entry = TF_IMAGE_AT(&flush->image, ref, struct tf_module);
    if (!entry)
        return (struct open_module){.path = ""};
    const char *path = tf_image_text(&flush->image, entry->path);
    const struct tf_module_names *shared = tf_module_names(flush, entry);
    struct tf_module_names file = shared ? *shared
                                  : flush->modules
                                      ? (struct tf_module_names){.error = "out of memory"}
                                      : open_file(flush, entry, path);
    if (flush->request->live && file.symbols &&
        !tf_symbols_limit_memory(file.symbols,
                                 only_sampled ? MAX_SAMPLED_UNCOMPRESSED : MAX_UNCOMPRESSED) &&
        !only_sampled)
        tf_flush_warn(flush,
                      "the functions of %s have no files and lines: its debug information is "
                      "compressed, and too large to unpack in every process",
                      path);
    return (struct open_module){path, entry->bias, file};
}

/* Returns text to free, or null. */
static char *name_by_offset(struct tf_flush *flush, const struct open_module *module,
                            const struct tf_region *region)
{
    uint64_t address = region->address;
    bool is_site = region->flags & TF_REGION_SITE;
    const struct tf_symbols *symbols = module->file.symbols;
    if (module->path[0] && !symbols)
        tf_flush_warn(flush, "cannot read %s, so its functions are named by their offsets: %s",
                      module->path, module->file.error);
    address -= module->bias;
    if (symbols && !is_site)
        address = tf_symbols_start(symbols, address);
    char *name;
    if (asprintf(&name, "%s%s0x%" PRIx64, basename(module->path), module->path[0] ? "+" : "",
                 address) < 0)
        return NULL;
    return name;
}

static bool needs_lookup(const struct tf_region *region)
{
    return region->address && (!region->name || (region->flags & TF_REGION_SITE));
}

/* Whether the name is no more than its C++ symbol, demangled. */
static bool is_derived_name(const struct tf_symbol *symbol)
{
    return strncmp(symbol->mangled, "_Z", 2) == 0 && !strchr(symbol->mangled, '.') &&
           !symbol->is_stub && strlen(symbol->mangled) < TF_MAX_TEXT;
}

static void name_region(struct tf_flush *flush, const struct open_module *module,
                        struct named *named)
{
    const struct tf_region *region = named->region;
    const char *name = tf_image_text(&flush->image, region->name);
    struct tf_symbol symbol = {.name = name[0] || region->name ? name : "(unknown)",
                               .mangled = "",
                               .file = tf_image_text(&flush->image, region->file),
                               .line = region->line};
    char *by_offset = NULL, *site = NULL, *original = NULL;
    if (needs_lookup(region)) {
        /* A return address belongs to the statement after the call. */
        bool is_site = region->flags & TF_REGION_SITE;
        if (!module->file.symbols ||
            !tf_symbols_find(module->file.symbols, region->address - module->bias - is_site,
                             is_site ? TF_SYMBOLS_STATEMENT : TF_SYMBOLS_EXTENT, &symbol))
            symbol.name = by_offset = name_by_offset(flush, module, region);
        named->stripped = module->file.symbols && tf_symbols_stripped(module->file.symbols);
        named->unnamed = by_offset;
        if (is_site && symbol.name) {
            symbol.name = site = tf_site_name(name, &symbol);
            symbol.mangled = "";
        }
    }
    /* The copies that GCC has made of a function are one region with it. */
    size_t length = tf_original_length(symbol.mangled);
    if (symbol.mangled[length] && (original = strndup(symbol.mangled, length)))
        symbol.mangled = original;
    if (!symbol.name)
        tf_flush_fail(flush, "out of memory");
    bool derived = symbol.name && is_derived_name(&symbol);
    named->last_line = symbol.last_line;
    named->key = (struct tf_region_key){
        derived ? TF_NONE : tf_string(flush, symbol.name ? symbol.name : ""),
        tf_string(flush, symbol.file), symbol.line,
        region->class_ < TF_CLASS_N && region->class_ != TF_CLASS_SAMPLE ? region->class_
                                                                         : TF_CLASS_FUNCTION,
        derived ? tf_table_hash(symbol.name, strlen(symbol.name)) : 0};
    named->mangled = tf_string(flush, symbol.mangled);
    free(by_offset);
    free(site);
    free(original);
}

static int by_module_and_address(const void *a, const void *b)
{
    const struct tf_region *x = ((const struct named *)a)->region;
    const struct tf_region *y = ((const struct named *)b)->region;
    if (x->module != y->module)
        return x->module < y->module ? -1 : 1;
    if (x->address != y->address)
        return x->address < y->address ? -1 : 1;
    return tf_compare(x->id, y->id);
}

/* Of the regions from `first` on that are in its module. */
static bool is_only_sampled(const struct named *first, const struct named *end)
{
    for (const struct named *named = first;
         named < end && named->region->module == first->region->module; named++)
        if (named->region->class_ != TF_CLASS_SAMPLE)
            return false;
    return true;
}

/* One module is open at a time, and its debug information is read from front to back. */
static void name_regions(struct tf_flush *flush, struct named *all, uint32_t count)
{
    qsort(all, count, sizeof *all, by_module_and_address);
    for (uint32_t i = 0; i < count;) {
        tf_ref ref = all[i].region->module;
        struct open_module module = {0};
        for (; i < count && all[i].region->module == ref; i++) {
            if (!module.path && needs_lookup(all[i].region))
                module = open_module(flush, ref, is_only_sampled(all + i, all + count));
            name_region(flush, &module, &all[i]);
        }
        if (!flush->modules)
            tf_symbols_close(module.file.symbols);
    }
}

/* Returns memory to free. Also makes tf_flush.region_uses. */
static struct named *list_regions(struct tf_flush *flush, uint32_t *count)
{
    struct tf_list list = TF_LIST(flush, flush->image.header.regions, struct tf_region);
    struct named *all = tf_flush_alloc(flush, list.count, sizeof *all);
    uint32_t id_count = 0;
    *count = 0;
    for (uint32_t i = 0; all && i < list.count; i++) {
        const struct tf_region *region = TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_region);
        if (region->id >= TF_MAX_REGIONS || region->id > list.count + MAX_UNUSED_IDS)
            continue;
        all[(*count)++] = (struct named){.region = region, .image_id = region->id};
        if (region->id >= id_count)
            id_count = region->id + 1;
    }
    free(list.refs);
    flush->region_uses = tf_flush_alloc(flush, id_count, sizeof *flush->region_uses);
    flush->region_use_count = flush->region_uses ? id_count : 0;
    for (uint32_t i = 0; i < flush->region_use_count; i++)
        flush->region_uses[i].id = TF_NONE;
    if (!flush->region_uses)
        *count = 0;
    return all;
}

static void add_region(struct tf_flush *flush, const struct named *named)
{
    const struct tf_region *region = named->region;
    struct tf_region_key key = named->key;
    key.name = key.name == TF_NONE ? TF_NONE : tf_string_id(flush, key.name);
    key.file = tf_string_id(flush, key.file);
    uint32_t known = flush->regions.count;
    uint32_t index = tf_table_add(&flush->regions, &key, sizeof key);
    if (index >= known) {
        struct tf_region_value *value = tf_table_value(&flush->regions, index);
        value->mangled = tf_string_id(flush, named->mangled);
        value->last_line = named->last_line;
        value->role = region->role < TF_ROLE_N ? region->role : TF_ROLE_FUNCTION;
        value->activity = region->activity < TF_ACTIVITY_N ? region->activity : TF_ACTIVITY_USEFUL;
    }
    flush->region_uses[named->image_id] = (struct tf_region_use){
        .index = index,
        .class_ = (uint8_t)key.class_,
        .stripped = named->stripped,
        .unnamed = named->unnamed,
        .mpi_setup = tf_classes[key.class_].paradigm == TF_PARADIGM_MPI &&
                     tf_is_mpi_setup(tf_table_key(&flush->strings, named->key.name))};
}

static void start_totals(struct tf_flush *flush, const struct named *all, uint32_t count)
{
    uint8_t *users = tf_flush_alloc(flush, flush->regions.count, 1);
    for (uint32_t i = 0; users && i < count; i++) {
        uint32_t index = flush->region_uses[all[i].image_id].index;
        if (index != TF_NONE && users[index] < 2)
            users[index]++;
    }
    for (uint32_t i = 0; users && i < count; i++) {
        struct tf_region_use *use = &flush->region_uses[all[i].image_id];
        struct tf_region_totals *totals = tf_totals_of(flush, use->index);
        use->id = tf_table_id(&flush->regions, use->index);
        use->shared = use->index != TF_NONE && users[use->index] > 1;
        totals->calls += all[i].region->untimed;
        totals->throttled |= all[i].region->flags & TF_REGION_THROTTLED;
    }
    free(users);
}

void tf_regions_unify(struct tf_flush *flush)
{
    uint32_t count;
    struct named *all = list_regions(flush, &count);
    if (all)
        name_regions(flush, all, count);
    tf_release_image(flush);
    tf_unify(&flush->tree, &flush->strings, NULL);
    for (uint32_t i = 0; i < count; i++)
        add_region(flush, &all[i]);
    tf_unify(&flush->tree, &flush->regions, NULL);
    start_totals(flush, all, count);
    free(all);
    if (count > MANY_REGIONS)
        malloc_trim(0);
}

const char *tf_region_name(struct tf_flush *flush, uint32_t id)
{
    const struct tf_region_key *key = tf_region_key(flush, id);
    if (key->name != TF_NONE)
        return tf_table_key(&flush->strings, key->name);
    const struct tf_region_value *value = tf_table_value(&flush->regions, id);
    const char *symbol = tf_table_key(&flush->strings, value->mangled);
    char *name = tf_demangle(symbol, false);
    free(flush->demangled);
    flush->demangled = name ? strdup(tf_clean_text(&flush->scratch, name, false)) : NULL;
    free(name);
    return flush->demangled ? flush->demangled : symbol;
}

struct tf_region_use *tf_region_use_at(struct tf_flush *flush, tf_ref region)
{
    const struct tf_region *entry = TF_IMAGE_AT(&flush->image, region, struct tf_region);
    return entry ? tf_region_use(flush, entry->id) : NULL;
}
