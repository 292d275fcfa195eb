#include "base/imports.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "arch/abi.h"
#include "base/dynamic.h"

#define VERSION_INDEX 0x7fffU

/* Returns the function that a name is to mean, or null to leave it. `version` may be null. */
typedef void *resolver(const char *name, const char *version, void *context);

struct object {
    const struct dl_phdr_info *info;
    struct tf_dynamic tables;
    struct tf_segment relro;
    bool relro_is_open;
};

static bool read_object(const struct dl_phdr_info *info, struct object *object)
{
    *object = (struct object){.info = info, .tables = tf_dynamic_of(info)};
    for (unsigned i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_GNU_RELRO)
            object->relro = tf_segment_of(info, &info->dlpi_phdr[i]);
    /* A page that it only begins to fill stays writable. */
    object->relro.high &= -tf_page_size();
    object->relro.protection = PROT_READ;
    return object->tables.symbols && object->tables.strings;
}

static const char *version_needed(const struct object *object, size_t symbol)
{
    const ElfW(Versym) *indexes = tf_dynamic_table(&object->tables, DT_VERSYM);
    const char *place = indexes ? tf_dynamic_table(&object->tables, DT_VERNEED) : NULL;
    while (place) {
        const ElfW(Verneed) *file = (const ElfW(Verneed) *)place;
        const ElfW(Vernaux) *version = (const ElfW(Vernaux) *)(place + file->vn_aux);
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            if ((version->vna_other & VERSION_INDEX) == (indexes[symbol] & VERSION_INDEX))
                return object->tables.strings + version->vna_name;
            version = (const ElfW(Vernaux) *)((const char *)version + version->vna_next);
        }
        place = file->vn_next ? place + file->vn_next : NULL;
    }
    return NULL;
}

static bool make_writable(struct object *object, uintptr_t place)
{
    if (place >= object->relro.low && place < object->relro.high)
        return object->relro_is_open ||
               (object->relro_is_open = tf_segment_set_writable(&object->relro, true));
    for (unsigned i = 0; i < object->info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->info->dlpi_phdr[i];
        struct tf_segment segment = tf_segment_of(object->info, header);
        if (header->p_type == PT_LOAD && tf_segment_holds(&segment, place))
            return segment.protection & PROT_WRITE;
    }
    return false;
}

/* A variable that began as a function's address may have been assigned to since. */
static bool is_as_loaded(const void *value, const char *name, const char *version)
{
    return value == dlsym(RTLD_DEFAULT, name) ||
           (version && value == dlvsym(RTLD_DEFAULT, name, version));
}

static void rebind_table(struct object *object, const ElfW(Rela) * table, size_t first, size_t size,
                         resolver *resolve, void *context)
{
    for (size_t i = first; table && i < size / sizeof *table; i++) {
        size_t index = ELF64_R_SYM(table[i].r_info);
        unsigned kind = ELF64_ST_TYPE(object->tables.symbols[index].st_info);
        size_t type = ELF64_R_TYPE(table[i].r_info);
        if (!index || !(TF_RELOCATES_GOT(type) || TF_RELOCATES_VARIABLE(type)) ||
            table[i].r_addend || (kind != STT_FUNC && kind != STT_GNU_IFUNC))
            continue;
        const char *name = object->tables.strings + object->tables.symbols[index].st_name;
        const char *version = version_needed(object, index);
        void *function = resolve(name, version, context);
        uintptr_t place = object->info->dlpi_addr + table[i].r_offset;
        if (function && place % sizeof function == 0 && TF_LOAD(*(void **)place) != function &&
            (TF_RELOCATES_GOT(type) || is_as_loaded(TF_LOAD(*(void **)place), name, version)) &&
            make_writable(object, place))
            TF_STORE(*(void **)place, function);
    }
}

static void rebind(const struct dl_phdr_info *info, resolver *resolve, void *context)
{
    struct object object;
    if (!read_object(info, &object))
        return;
    rebind_table(&object, tf_dynamic_table(&object.tables, DT_RELA),
                 tf_dynamic_value(&object.tables, DT_RELACOUNT),
                 tf_dynamic_value(&object.tables, DT_RELASZ), resolve, context);
    rebind_table(&object, tf_dynamic_table(&object.tables, DT_JMPREL), 0,
                 tf_dynamic_value(&object.tables, DT_PLTRELSZ), resolve, context);
    if (object.relro_is_open)
        tf_segment_set_writable(&object.relro, false);
    /* The program's next dlerror is not to report our misses. */
    dlerror();
}

static void *in_own_scope(const char *name, const char *version, void *handle)
{
    /* The last is for libunwind: see interpose/signal_masks.c. */
    static const char *const shared[] = {"malloc",
                                         "calloc",
                                         "realloc",
                                         "reallocarray",
                                         "free",
                                         "aligned_alloc",
                                         "memalign",
                                         "posix_memalign",
                                         "valloc",
                                         "malloc_trim",
                                         "malloc_usable_size",
                                         "sigprocmask"};
    if (name[0] == '_')
        return NULL;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
        if (name[0] == shared[i][0] && strcmp(name, shared[i]) == 0)
            return NULL;
    return version ? dlvsym(handle, name, version) : dlsym(handle, name);
}

/* It stays open: nothing of ours is ever unloaded. */
static void *handle_of(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

void tf_imports_bind(uintptr_t address)
{
    struct dl_phdr_info info;
    void *handle =
        tf_object_at(address, &info) && info.dlpi_name[0] ? handle_of(info.dlpi_name) : NULL;
    if (handle)
        rebind(&info, in_own_scope, handle);
}

static bool object_of(void *handle, struct dl_phdr_info *info)
{
    struct link_map *map;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 &&
           tf_object_at((uintptr_t)map->l_ld, info);
}

/* 1 if the first of the two was loaded first, else 2. */
static int which_comes_first(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct dl_phdr_info *pair = context;
    return info->dlpi_phdr == pair[0].dlpi_phdr ? 1 : info->dlpi_phdr == pair[1].dlpi_phdr ? 2 : 0;
}

/* What was loaded before `root` is the program's, and stays as it is. */
static void bind_with_dependencies(const struct dl_phdr_info *root, void *handle)
{
    struct dl_phdr_info pair[2] = {*root};
    struct object object;
    if (!object_of(handle, &pair[1]) || dl_iterate_phdr(which_comes_first, pair) != 1 ||
        !read_object(&pair[1], &object))
        return;
    rebind(&pair[1], in_own_scope, handle);
    for (const ElfW(Dyn) *entry = object.tables.dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            bind_with_dependencies(root, handle_of(object.tables.strings + entry->d_un.d_val));
}

void *tf_library_open(const char *name, int flags)
{
    void *handle = dlopen(name, flags | RTLD_NOLOAD);
    if (handle)
        return handle;
    struct dl_phdr_info root;
    if (object_of(handle = dlopen(name, flags | RTLD_LOCAL), &root))
        bind_with_dependencies(&root, handle);
    return handle;
}

bool tf_is_in_libc(const void *address)
{
    struct dl_phdr_info libc;
    return tf_object_at((uintptr_t)gnu_get_libc_version(), &libc) &&
           tf_object_holds(&libc, (uintptr_t)address);
}

struct interposer {
    struct dl_phdr_info self;
    void *handle;
};

static void *stand_in_for(const char *name, const char *version, void *context)
{
    const struct interposer *interposer = context;
    if (!version || strncmp(version, "GLIBC_", 6) != 0)
        return NULL;
    void *ours = dlsym(interposer->handle, name);
    if (!tf_object_holds(&interposer->self, (uintptr_t)ours))
        return NULL;
    /* The handle's scope goes on with libc. A definition that comes before that one stays. */
    return dlsym(RTLD_DEFAULT, name) == dlvsym(interposer->handle, name, version) ? ours : NULL;
}

static int interpose_in(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct interposer *interposer = context;
    if (info->dlpi_phdr != interposer->self.dlpi_phdr)
        rebind(info, stand_in_for, context);
    return 0;
}

void tf_imports_interpose(void)
{
    struct interposer interposer;
    if (tf_object_at((uintptr_t)interpose_in, &interposer.self) &&
        (interposer.handle = handle_of(interposer.self.dlpi_name)))
        dl_iterate_phdr(interpose_in, &interposer);
}
