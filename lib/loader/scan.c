#include "loader/scan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/segment.h"
#include "record/core/path.h"
#include "record/core/region.h"
#include "record/core/threads.h"

/* dl_iterate_phdr holds the dynamic linker's lock, which also serialises the scans. */
static unsigned long long loads_seen;

static struct tf_module describe(const struct dl_phdr_info *info)
{
    struct tf_module module = {.bias = info->dlpi_addr, .low = UINT64_MAX};
    module.is_program = (uintptr_t)info->dlpi_phdr == getauxval(AT_PHDR);
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        struct tf_segment segment = tf_segment_of(info, &info->dlpi_phdr[i]);
        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        module.low = MIN(module.low, segment.low);
        module.high = MAX(module.high, segment.high);
    }
    size_t size;
    const void *build_id = tf_object_note(info, "GNU", NT_GNU_BUILD_ID, &size);
    if (build_id && size <= sizeof module.build_id) {
        module.build_id_size = (uint8_t)size;
        memcpy(module.build_id, build_id, size);
    }
    return module;
}

/* Absolute, since the program may change its directory. */
static const char *locate(const struct dl_phdr_info *info, char path[PATH_MAX])
{
    const char *name = info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe";
    return info->dlpi_name[0] == '/' || !realpath(name, path) ? name : path;
}

/* Without a build id, only the file's name tells two libraries of one size apart. */
static bool is_same_file(const struct tf_loaded *loaded, const struct tf_module *module,
                         const char *name)
{
    const struct tf_module *known = &loaded->module;
    if (known->high - known->low != module->high - module->low ||
        memcmp(known->build_id, module->build_id, sizeof known->build_id) != 0)
        return false;
    return module->build_id_size || strcmp(loaded->path, name) == 0 ||
           (name[0] != '/' && (!loaded->name || strcmp(loaded->name, name) == 0));
}

void tf_module_retire(struct tf_loaded *loaded)
{
    TF_STORE(loaded->module.unloaded, 1);
    struct tf_module *stored = tf_at(TF_ACQUIRE(loaded->stored));
    if (stored) {
        TF_STORE(stored->unloaded, 1);
        tf_paths_forget(stored->low, stored->high);
    }
}

static void place_at(struct tf_module *known, const struct tf_module *module)
{
    TF_STORE(known->bias, module->bias);
    TF_STORE(known->low, module->low);
    TF_STORE(known->high, module->high);
    TF_RELEASE(known->unloaded, 0);
}

/* A library that is opened again gets its regions and paths back, wherever it is now. */
static void revive(struct tf_loaded *loaded, const struct tf_module *module)
{
    uintptr_t shift = module->low - loaded->module.low;
    tf_ref stored = TF_ACQUIRE(loaded->stored);
    if (shift) {
        tf_threads_hold(TF_SECOND);
        /* If it is retired already, its former addresses may be another's by now. */
        if (!loaded->module.unloaded)
            tf_module_retire(loaded);
    }
    if (stored) {
        tf_paths_restore(stored, shift);
        if (shift)
            tf_regions_move(stored, shift);
        place_at(tf_at(stored), module);
    }
    place_at(&loaded->module, module);
    if (shift)
        tf_threads_release();
}

/* The entry of the same file at the same place, if there is one. Other entries that overlap
 * `module` are retired. */
static struct tf_loaded *find_or_retire(const struct tf_module *module, const char *name)
{
    struct tf_loaded *earlier = NULL;
    for (struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        if (loaded->module.high <= module->low || loaded->module.low >= module->high)
            continue;
        bool same = loaded->module.low == module->low && is_same_file(loaded, module, name);
        if (same && !loaded->module.unloaded)
            return loaded;
        if (same)
            earlier = loaded;
        else if (!loaded->module.unloaded)
            tf_module_retire(loaded);
    }
    if (earlier)
        revive(earlier, module);
    return earlier;
}

/* The dynamic linker loads a name only once at a time. So an entry of this name at other addresses
 * was closed, and `module` is the same library again. */
static bool revive_by_name(const struct tf_module *module, const char *name, const char *path)
{
    for (struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        if (loaded->name && strcmp(loaded->name, name) == 0 && strcmp(loaded->path, path) == 0 &&
            is_same_file(loaded, module, name)) {
            revive(loaded, module);
            return true;
        }
    }
    return false;
}

struct tf_loaded *tf_modules_notice(const struct dl_phdr_info *info)
{
    struct tf_module module = describe(info);
    struct tf_loaded *loaded = find_or_retire(&module, info->dlpi_name);
    if (loaded)
        return loaded;
    /* Not malloc: this may be a signal handler. */
    size_t path_size = strlen(info->dlpi_name) + 1;
    if (!(loaded = tf_map_anonymous(sizeof *loaded + path_size)))
        return NULL;
    loaded->module = module;
    memcpy(loaded->path, info->dlpi_name, path_size);
    tf_modules_add(loaded);
    return loaded;
}

/* Not malloc: a crash dump reads the entries, and the program may have overwritten its heap. The
 * dynamic linker's lock is held. */
static struct tf_loaded *new_entry(size_t size)
{
    enum { CHUNK_SIZE = 65536 };
    static char *next;
    static size_t left;
    size = roundup(size, _Alignof(struct tf_loaded));
    if (size > left) {
        left = MAX(size, (size_t)CHUNK_SIZE);
        next = tf_map_anonymous(left);
    }
    if (!next) {
        left = 0;
        return NULL;
    }
    left -= size;
    next += size;
    return (struct tf_loaded *)(next - size);
}

/* A module that is gone stays current until another takes its addresses, so that late records still
 * find theirs. Returns 1 if nothing has been loaded since the last scan. */
static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    bool *begun = data;
    if (!*begun && loads_seen == info->dlpi_adds)
        return 1;
    *begun = true;
    loads_seen = info->dlpi_adds;

    struct tf_module module = describe(info);
    struct tf_loaded *known = find_or_retire(&module, info->dlpi_name);
    /* A copy of the file, under another name, has taken over the entry. revive_by_name must not
     * move the entry away from it when the first name is loaded again. */
    if (known && known->name && strcmp(known->name, info->dlpi_name) != 0)
        known->name = "";
    if (known)
        return 0;

    char buffer[PATH_MAX];
    const char *path = locate(info, buffer);
    if (revive_by_name(&module, info->dlpi_name, path))
        return 0;
    if (strstr(path, "/libtracefit-openmpi.") || strstr(path, "/libtracefit-mpich.")) {
        TF_STORE(tf_wrappers.low, module.low);
        TF_STORE(tf_wrappers.high, module.high);
    }
    size_t path_size = strlen(path) + 1, name_size = strlen(info->dlpi_name) + 1;
    struct tf_loaded *loaded = new_entry(sizeof *loaded + path_size + name_size);
    if (loaded) {
        loaded->module = module;
        memcpy(loaded->path, path, path_size);
        loaded->name = memcpy(loaded->path + path_size, info->dlpi_name, name_size);
        tf_modules_add(loaded);
    }
    return 0;
}

void tf_modules_scan(void)
{
    struct tf_header *header = tf_image();
    if (!header || dl_iterate_phdr(visit, &(bool){false}))
        return;
    TF_FOR_EACH (struct tf_region, region, header->regions)
        if (region->address && !TF_LOAD(region->module))
            TF_RELEASE(region->module, tf_module_at(region->address));
}
