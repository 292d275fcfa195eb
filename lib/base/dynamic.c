#include "base/dynamic.h"

#include <string.h>

#include "arch/compiler.h"

#define VERSION_INDEX 0x7fffU

static uintptr_t value_of(const struct tf_dynamic *object, int64_t tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker adds the load address to these entries only if the section is writable. */
void *tf_dynamic_table(const struct tf_dynamic *object, int64_t tag)
{
    uintptr_t value = value_of(object, tag);
    return (void *)(value && value < object->info.dlpi_addr ? value + object->info.dlpi_addr
                                                            : value);
}

struct tf_dynamic tf_dynamic_of(const struct dl_phdr_info *info)
{
    struct tf_dynamic object = {.info = *info};
    for (unsigned i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)tf_segment_of(info, &info->dlpi_phdr[i]).low;
    object.symbols = tf_dynamic_table(&object, DT_SYMTAB);
    object.strings = tf_dynamic_table(&object, DT_STRTAB);
    object.gnu_hash = tf_dynamic_table(&object, DT_GNU_HASH);
    object.hash = object.gnu_hash ? NULL : tf_dynamic_table(&object, DT_HASH);
    return object;
}

struct object_visitor {
    bool (*visit)(const struct tf_dynamic *, void *);
    void *context;
};

static int visit_loaded(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct object_visitor *visitor = context;
    struct tf_dynamic object = tf_dynamic_of(info);
    return visitor->visit(&object, visitor->context);
}

bool tf_each_dynamic(bool (*visit)(const struct tf_dynamic *object, void *context), void *context)
{
    return dl_iterate_phdr(visit_loaded, &(struct object_visitor){visit, context});
}

bool tf_dynamic_at(uintptr_t address, struct tf_dynamic *found)
{
    if (!tf_object_at(address, &found->info))
        return false;
    *found = tf_dynamic_of(&found->info);
    return true;
}

struct name_search {
    const char *name;
    const struct tf_dynamic *but;
    struct tf_dynamic *found;
};

static bool matches(const struct tf_dynamic *object, void *context)
{
    const struct name_search *search = context;
    if ((search->but && tf_dynamic_is(object, search->but)) ||
        !tf_dynamic_symbol(object, search->name))
        return false;
    *search->found = *object;
    return true;
}

bool tf_dynamic_defining(const char *name, const struct tf_dynamic *but, struct tf_dynamic *found)
{
    return tf_each_dynamic(matches, &(struct name_search){name, but, found});
}

static bool defines(const struct tf_dynamic *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(object->strings + symbol->st_name, name) == 0;
}

static uint32_t look_up_gnu(const struct tf_dynamic *object, const char *name)
{
    enum { BUCKETS, FIRST_SYMBOL, FILTER_WORDS, HEAD_SIZE = 4 };
    const uint32_t *head = object->gnu_hash;
    const uint32_t *buckets = head + HEAD_SIZE + head[FILTER_WORDS] * (sizeof(uintptr_t) / 4);
    const uint32_t *chains = buckets + head[BUCKETS];
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = head[BUCKETS] ? buckets[hash % head[BUCKETS]] : 0; index; index++) {
        uint32_t link = chains[index - head[FIRST_SYMBOL]];
        if ((link | 1) == (hash | 1) && defines(object, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t look_up_sysv(const struct tf_dynamic *object, const char *name)
{
    uint32_t hash = 0, bucket_count = object->hash[0];
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
    }
    const uint32_t *buckets = object->hash + 2, *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(object, index, name))
        index = chains[index];
    return index;
}

ElfW(Sym) * tf_dynamic_symbol(const struct tf_dynamic *object, const char *name)
{
    uint32_t index = object->gnu_hash ? look_up_gnu(object, name)
                     : object->hash   ? look_up_sysv(object, name)
                                      : 0;
    return index ? &object->symbols[index] : NULL;
}

bool tf_dynamic_needs(const struct tf_dynamic *object, const char *prefix)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(basename(object->strings + entry->d_un.d_val), prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

bool tf_each_reference(const struct tf_dynamic *object, bool with_own,
                       bool (*visit)(const struct tf_import *import, void *context), void *context)
{
    for (int is_call = 0; is_call < 2; is_call++) {
        const ElfW(Rela) *table = tf_dynamic_table(object, is_call ? DT_JMPREL : DT_RELA);
        size_t count = value_of(object, is_call ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;
        /* The relative ones come first, and have no symbol. */
        for (size_t i = is_call ? 0 : value_of(object, DT_RELACOUNT); table && i < count; i++) {
            size_t index = ELF64_R_SYM(table[i].r_info);
            const ElfW(Sym) *symbol = &object->symbols[index];
            uintptr_t *slot = (uintptr_t *)(object->info.dlpi_addr + table[i].r_offset);
            bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
            struct tf_import import = {
                object, object->strings + symbol->st_name, slot, is_weak, is_call,
                index,  ELF64_R_TYPE(table[i].r_info)};
            if (symbol->st_name && (with_own || symbol->st_shndx == SHN_UNDEF) &&
                !table[i].r_addend && table[i].r_offset % sizeof(uintptr_t) == 0 &&
                visit(&import, context))
                return true;
        }
    }
    return false;
}

const char *tf_import_version(const struct tf_import *import)
{
    const struct tf_dynamic *object = import->object;
    const ElfW(Versym) *indexes = tf_dynamic_table(object, DT_VERSYM);
    const char *place = indexes ? tf_dynamic_table(object, DT_VERNEED) : NULL;
    while (place) {
        const ElfW(Verneed) *file = (const ElfW(Verneed) *)place;
        const ElfW(Vernaux) *version = (const ElfW(Vernaux) *)(place + file->vn_aux);
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            if ((version->vna_other & VERSION_INDEX) == (indexes[import->symbol] & VERSION_INDEX))
                return object->strings + version->vna_name;
            version = (const ElfW(Vernaux) *)((const char *)version + version->vna_next);
        }
        place = file->vn_next ? place + file->vn_next : NULL;
    }
    return NULL;
}

/* The page that holds `place`, with its protection as the loader has left it. */
static struct tf_segment page_at(const struct dl_phdr_info *info, uintptr_t place)
{
    uintptr_t low = place & -TF_PAGE_SIZE;
    struct tf_segment page = {low, low + TF_PAGE_SIZE, PROT_NONE};
    bool in_relro = false;
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        struct tf_segment segment = tf_segment_of(info, &info->dlpi_phdr[i]);
        if (!tf_segment_holds(&segment, place))
            continue;
        if (info->dlpi_phdr[i].p_type == PT_LOAD)
            page.protection = segment.protection;
        in_relro |= info->dlpi_phdr[i].p_type == PT_GNU_RELRO && page.high <= segment.high;
    }
    page.protection &= in_relro ? ~PROT_WRITE : ~0;
    return page;
}

void tf_dynamic_write(const struct tf_dynamic *object, void *place, const void *data, size_t size)
{
    struct tf_segment page = page_at(&object->info, (uintptr_t)place);
    bool is_read_only = !(page.protection & PROT_WRITE);
    if (!page.protection || (is_read_only && !tf_segment_set_writable(&page, true)))
        return;
    if (size == sizeof(uintptr_t) && (uintptr_t)place % size == 0)
        TF_STORE(*(uintptr_t *)place, *(const uintptr_t *)data);
    else
        memcpy(place, data, size);
    if (is_read_only)
        tf_segment_set_writable(&page, false);
}
