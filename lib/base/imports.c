#include "base/imports.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "arch/abi.h"
#include "base/dynamic.h"

struct rebinding {
    /* Returns the function that a name is to mean, or null to leave it. `version` may be null. */
    void *(*resolve)(const char *name, const char *version, const struct rebinding *how);
    void *handle;
    struct dl_phdr_info self; /* the library of `handle` */
};

/* A variable that began as a function's address may have been assigned to since. */
static bool is_as_loaded(const void *value, const char *name, const char *version)
{
    return value == dlsym(RTLD_DEFAULT, name) ||
           (version && value == dlvsym(RTLD_DEFAULT, name, version));
}

static bool rebind_slot(const struct tf_import *import, void *context)
{
    const struct rebinding *how = context;
    unsigned kind = ELF64_ST_TYPE(import->object->symbols[import->symbol].st_info);
    if (!(TF_RELOCATES_GOT(import->type) || TF_RELOCATES_VARIABLE(import->type)) ||
        (kind != STT_FUNC && kind != STT_GNU_IFUNC))
        return false;
    const char *version = tf_import_version(import);
    uintptr_t function = (uintptr_t)how->resolve(import->name, version, how);
    uintptr_t present = TF_LOAD(*import->slot);
    if (function && function != present &&
        (TF_RELOCATES_GOT(import->type) || is_as_loaded((void *)present, import->name, version)))
        tf_dynamic_write(import->object, import->slot, &function, sizeof function);
    return false;
}

static void rebind(const struct dl_phdr_info *info, struct rebinding *how)
{
    struct tf_dynamic object = tf_dynamic_of(info);
    tf_each_reference(&object, true, rebind_slot, how);
    /* The program's next dlerror is not to report our misses. */
    dlerror();
}

/* It stays as the process has it: a block must go back to the allocator that gave it. */
static bool is_allocator(const char *name)
{
    static const char *const shared[] = {
        "malloc", "calloc",        "realloc",           "reallocarray",
        "free",   "aligned_alloc", "memalign",          "posix_memalign",
        "valloc", "malloc_trim",   "malloc_usable_size"};
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
        if (name[0] == shared[i][0] && strcmp(name, shared[i]) == 0)
            return true;
    return false;
}

static void *in_own_scope(const char *name, const char *version, const struct rebinding *how)
{
    /* The last is for libunwind: see signal_masks.c. */
    if (name[0] == '_' || is_allocator(name) || strcmp(name, "sigprocmask") == 0)
        return NULL;
    return version ? dlvsym(how->handle, name, version) : dlsym(how->handle, name);
}

/* It stays open: nothing of ours is ever unloaded. */
static void *handle_of(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

void tf_imports_bind(uintptr_t address)
{
    struct rebinding how = {.resolve = in_own_scope};
    if (tf_object_at(address, &how.self) && how.self.dlpi_name[0] &&
        (how.handle = handle_of(how.self.dlpi_name)))
        rebind(&how.self, &how);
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
    if (!object_of(handle, &pair[1]) || dl_iterate_phdr(which_comes_first, pair) != 1)
        return;
    rebind(&pair[1], &(struct rebinding){in_own_scope, handle, pair[1]});
    struct tf_dynamic object = tf_dynamic_of(&pair[1]);
    for (const ElfW(Dyn) *entry = object.dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            bind_with_dependencies(root, handle_of(object.strings + entry->d_un.d_val));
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

static void *our_interposer(const char *name, const char *version, const struct rebinding *own)
{
    if (!version || strncmp(version, "GLIBC_", 6) != 0 || is_allocator(name))
        return NULL;
    void *ours = dlsym(own->handle, name);
    if (!tf_object_holds(&own->self, (uintptr_t)ours))
        return NULL;
    /* Our own definitions have no version, so dlvsym finds libc's. If the process uses another,
     * such as the program's or a preloaded one, that one stays. */
    return dlsym(RTLD_DEFAULT, name) == dlvsym(own->handle, name, version) ? ours : NULL;
}

static int interpose_in(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct rebinding *own = context;
    if (info->dlpi_phdr != own->self.dlpi_phdr)
        rebind(info, own);
    return 0;
}

void tf_imports_interpose(void)
{
    struct rebinding own = {.resolve = our_interposer};
    if (tf_object_at((uintptr_t)interpose_in, &own.self) &&
        (own.handle = handle_of(own.self.dlpi_name)))
        dl_iterate_phdr(interpose_in, &own);
}
