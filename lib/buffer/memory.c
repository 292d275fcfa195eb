#include "buffer/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <hwloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/dynamic.h"
#include "base/imports.h"

#define HUGE_PAGE ((size_t)2 << 20)

/* hwloc is loaded privately: linking it would put our version before the one that the program's
 * MPI brings. */
#define HWLOC_LIBRARY "libhwloc.so.15"
#define HWLOC_FUNCTIONS(X)                                                                         \
    X(topology_init)                                                                               \
    X(topology_set_components)                                                                     \
    X(topology_set_all_types_filter)                                                               \
    X(topology_set_type_filter)                                                                    \
    X(topology_load)                                                                               \
    X(topology_destroy)                                                                            \
    X(bitmap_alloc)                                                                                \
    X(bitmap_free)                                                                                 \
    X(bitmap_isincluded)                                                                           \
    X(get_cpubind)                                                                                 \
    X(get_type_depth)                                                                              \
    X(get_obj_by_depth)                                                                            \
    X(set_area_membind)                                                                            \
    X(obj_type_string)

struct hwloc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `name`
#define DECLARE(name) __typeof__(hwloc_##name) *name;
    HWLOC_FUNCTIONS(DECLARE)
    hwloc_topology_t topology;
    hwloc_bitmap_t cpus;
};

static char *getenv_without_plugins(const char *name)
{
    char *value = getenv(name);
    return !value && strcmp(name, "HWLOC_PLUGINS_PATH") == 0 ? "" : value;
}

/* Exchanges `*function` with what the object calls for getenv. */
static bool swap_getenv(const struct tf_import *import, void *function)
{
    if (strcmp(import->name, "getenv") != 0)
        return false;
    uintptr_t before = TF_LOAD(*import->slot);
    tf_dynamic_write(import->object, import->slot, function, sizeof before);
    *(uintptr_t *)function = before;
    return true;
}

static int open_hwloc(struct hwloc *hwloc)
{
    void *library = tf_library_open(HWLOC_LIBRARY, RTLD_LAZY);
    int found = library != NULL;
#define LOOK_UP(name) found = found && (hwloc->name = dlsym(library, "hwloc_" #name));
    HWLOC_FUNCTIONS(LOOK_UP)
    struct tf_dynamic object;
    if (!found || !tf_dynamic_at((uintptr_t)hwloc->topology_init, &object))
        return -1;

    /* hwloc's plugins load GPU drivers, which takes longer than all the rest. hwloc_topology_init
     * opens them all, before any flag or blacklist can be set, unless HWLOC_PLUGINS_PATH is empty.
     * setenv would race with the program's threads, so for that call hwloc gets another getenv. */
    uintptr_t function = (uintptr_t)getenv_without_plugins;
    tf_each_import(&object, swap_getenv, &function);
    int result = hwloc->topology_init(&hwloc->topology);
    tf_each_import(&object, swap_getenv, &function);
    return result;
}

/* The object of `type` that holds all of the process's CPUs, or null. */
static hwloc_obj_t holder(const struct hwloc *hwloc, hwloc_obj_type_t type)
{
    int depth = hwloc->get_type_depth(hwloc->topology, type);
    hwloc_obj_t object;
    for (unsigned i = 0; (object = hwloc->get_obj_by_depth(hwloc->topology, depth, i)); i++)
        if (hwloc->bitmap_isincluded(hwloc->cpus, object->cpuset))
            return object;
    return NULL;
}

static void describe(const struct hwloc *hwloc, char *place, size_t place_size)
{
    static const hwloc_obj_type_t types[] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        hwloc_obj_t object = holder(hwloc, types[i]);
        size_t length = strlen(place);
        if (object)
            snprintf(place + length, place_size - length, "%s%s %u", length ? "/" : "",
                     hwloc->obj_type_string(types[i]), object->logical_index);
    }
}

/* Without hwloc the pages still land where they are first touched. */
static void place_near_cpus(void *memory, size_t size, char *place, size_t place_size)
{
    struct hwloc hwloc;
    if (open_hwloc(&hwloc) != 0)
        return;
    /* The x86 component moves the process from core to core to ask each for its caches. */
    hwloc.topology_set_components(hwloc.topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc.topology_set_all_types_filter(hwloc.topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc.topology_set_type_filter(hwloc.topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc.cpus = hwloc.bitmap_alloc();
    if (hwloc.cpus && hwloc.topology_load(hwloc.topology) == 0 &&
        hwloc.get_cpubind(hwloc.topology, hwloc.cpus, HWLOC_CPUBIND_PROCESS) == 0) {
        /* Not strict: a preference, which spills to other nodes instead of failing. */
        if (holder(&hwloc, HWLOC_OBJ_NUMANODE))
            hwloc.set_area_membind(hwloc.topology, memory, size, hwloc.cpus, HWLOC_MEMBIND_BIND, 0);
        describe(&hwloc, place, place_size);
    }
    hwloc.bitmap_free(hwloc.cpus);
    hwloc.topology_destroy(hwloc.topology);
}

static void *map_private(size_t size)
{
    char *area =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    char *memory = area + (-(uintptr_t)area & (HUGE_PAGE - 1));
    madvise(memory, size, MADV_HUGEPAGE);
    madvise(memory, size, MADV_WIPEONFORK);
    return memory;
}

static void *map_file(size_t size, int file)
{
    /* With the blocks claimed now, a full disk cannot become a SIGBUS later. */
    int error = posix_fallocate(file, 0, (off_t)size);
    if (error) {
        errno = error;
        return NULL;
    }
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* A shared mapping cannot be wiped, and a child must not write to it: see record/forks.h. */
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

void *tf_memory_map(size_t size, int file, char *place, size_t place_size)
{
    struct sysinfo machine;
    if (sysinfo(&machine) == 0 && size / machine.mem_unit >= machine.totalram) {
        errno = ENOMEM;
        return NULL;
    }
    char *memory = file < 0 ? map_private(size) : map_file(size, file);
    if (!memory)
        return NULL;
    madvise(memory, size, MADV_DONTDUMP);
    place[0] = '\0';
    place_near_cpus(memory, size, place, place_size);
    return memory;
}

void tf_memory_touch(void *memory, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    if (madvise(memory, size, MADV_POPULATE_WRITE) == 0)
        return;
#endif
    for (size_t offset = 0; offset < size; offset += 4096)
        ((volatile char *)memory)[offset] = 0;
}

void tf_memory_disown(void *memory, size_t size)
{
    /* If this fails the child has no memory to do anything else with either. */
    (void)!mmap(memory, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}
