#include "hooks/openmp/gomp/runtimes.h"

#include <stdlib.h>
#include <string.h>

#include "base/next.h"
#include "settings/text.h"

/* Every runtime defines it, and we do not. Unlike omp_get_thread_num, it has no serial stubs. */
#define MARKER "GOMP_sections_next"

#define SYMBOL(name, version, ...) {#name, version},
const struct tf_gomp_symbol tf_gomp_symbols[TF_GOMP_N] = {TF_GOMP_FUNCTIONS(SYMBOL)};

static struct tf_gomp_runtime *runtimes;

/* Ours would count an unload, which empties every cache of addresses. */
TF_NEXT(dlclose);

enum tf_gomp_id tf_gomp_id_of(const struct tf_import *import)
{
    if (!tf_starts_with(import->name, "GOMP_") && !tf_starts_with(import->name, "omp_set_"))
        return TF_GOMP_N;
    unsigned id = 0;
    while (id < TF_GOMP_N && strcmp(import->name, tf_gomp_symbols[id].name) != 0)
        id++;
    return id;
}

bool tf_gomp_is_runtime(const struct tf_dynamic *object)
{
    return tf_dynamic_symbol(object, MARKER);
}

bool tf_gomp_is_libgomp(const struct tf_dynamic *object)
{
    return tf_gomp_is_runtime(object) && !tf_dynamic_symbol(object, "__kmpc_fork_call");
}

static void *handle_of(const struct tf_dynamic *object)
{
    const char *name = object->info.dlpi_name;
    return dlopen(name[0] ? name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

static void find_function(struct tf_gomp_runtime *runtime, void *handle, enum tf_gomp_id id)
{
    const char *name = tf_gomp_symbols[id].name;
    /* dlsym does not see our own definitions. */
    void *first = dlsym(dlopen(NULL, RTLD_LAZY), name);
    struct tf_dynamic owner;
    runtime->is_wrapped[id] =
        first && tf_dynamic_at((uintptr_t)first, &owner) && !tf_gomp_is_runtime(&owner);
    void *function = runtime->is_wrapped[id] && first == dlsym(RTLD_NEXT, name)
                         ? first
                         : dlvsym(handle, name, tf_gomp_symbols[id].version);
    /* What a preloaded runtime lacks, the program gets from its own. */
    runtime->functions[id] = (uintptr_t)(function ?: dlsym(handle, name) ?: first);
}

const struct tf_gomp_runtime *tf_gomp_runtime_at(uintptr_t address)
{
    struct tf_gomp_runtime *runtime = TF_ACQUIRE(runtimes);
    for (; runtime; runtime = runtime->next)
        if (tf_dynamic_holds(&runtime->object, address))
            return runtime;
    struct tf_dynamic object;
    void *handle = address && tf_dynamic_at(address, &object) && tf_gomp_is_runtime(&object)
                       ? handle_of(&object)
                       : NULL;
    if (!handle || !(runtime = calloc(1, sizeof *runtime)))
        return NULL;
    runtime->object = object;
    runtime->thread_number = (int (*)(void))dlsym(handle, "omp_get_thread_num");
    runtime->team_size = (int (*)(void))dlsym(handle, "omp_get_num_threads");
    runtime->max_threads = (int (*)(void))dlsym(handle, "omp_get_max_threads");
    for (unsigned id = 0; id < TF_GOMP_N; id++)
        find_function(runtime, handle, id);
    dlerror();
    /* Two threads may each add an entry for one library. The two are then equal. */
    runtime->next = TF_ACQUIRE(runtimes);
    while (!TF_SWAP_IF(runtimes, runtime->next, runtime))
        continue;
    return runtime;
}

/* Stops at the second. */
static bool note_marker(const struct tf_dynamic *object, void *first)
{
    uintptr_t marker = tf_dynamic_address(object, MARKER), before = *(uintptr_t *)first;
    *(uintptr_t *)first = before ?: marker;
    return before && marker;
}

const struct tf_gomp_runtime *tf_gomp_only_runtime(void)
{
    uintptr_t marker = 0;
    return tf_each_dynamic(note_marker, &marker) ? NULL : tf_gomp_runtime_at(marker);
}

static const struct tf_gomp_runtime *runtime_of_handle(void *handle)
{
    void *marker = handle ? dlsym(handle, MARKER) : NULL;
    dlerror();
    return tf_gomp_runtime_at((uintptr_t)marker);
}

const struct tf_gomp_runtime *tf_gomp_global_runtime(void)
{
    return runtime_of_handle(dlopen(NULL, RTLD_LAZY));
}

/* Only functions that all runtimes have can tell. */
static bool is_bound_to_runtime(const struct tf_import *import, void *found)
{
    static const char *const telling[] = {
        "omp_get_thread_num",  "omp_get_num_threads", "omp_get_max_threads",
        "omp_set_num_threads", "omp_unset_",          "GOMP_parallel",
        "GOMP_loop_",          "GOMP_sections_",      "GOMP_barrier"};
    const struct tf_gomp_runtime **runtime = found;
    for (size_t i = 0; !*runtime && i < sizeof telling / sizeof *telling; i++)
        if (tf_starts_with(import->name, telling[i]) &&
            !tf_dynamic_holds(import->object, TF_LOAD(*import->slot)))
            *runtime = tf_gomp_runtime_at(TF_LOAD(*import->slot));
    return *runtime;
}

const struct tf_gomp_runtime *tf_gomp_runtime_bound_to(const struct tf_dynamic *object)
{
    const struct tf_gomp_runtime *runtime = NULL;
    tf_each_import(object, is_bound_to_runtime, (void *)&runtime);
    return runtime;
}

struct ancestry {
    struct tf_dynamic object;
    bool moved;
};

/* Moves to the first object that was loaded earlier and needs this one. */
static bool find_loader(const struct tf_dynamic *candidate, void *context)
{
    struct ancestry *ancestry = context;
    const char *name = basename(ancestry->object.info.dlpi_name);
    if (!name[0] || tf_dynamic_is(candidate, &ancestry->object))
        return true;
    if ((ancestry->moved = tf_dynamic_needs(candidate, name)))
        ancestry->object = *candidate;
    return ancestry->moved;
}

struct tf_dynamic tf_gomp_opened_with(const struct tf_dynamic *object)
{
    struct ancestry ancestry = {*object, true};
    while (ancestry.moved) {
        ancestry.moved = false;
        tf_each_dynamic(find_loader, &ancestry);
    }
    return ancestry.object;
}

static const struct tf_gomp_runtime *local_runtime(const struct tf_dynamic *object)
{
    struct tf_dynamic opened = tf_gomp_opened_with(object);
    void *handle = handle_of(&opened);
    const struct tf_gomp_runtime *runtime = runtime_of_handle(handle);
    if (handle)
        tf_next_dlclose()(handle);
    return runtime;
}

const struct tf_gomp_runtime *tf_gomp_runtime_in_scope(const struct tf_dynamic *object)
{
    const struct tf_gomp_runtime *runtime = tf_gomp_global_runtime() ?: local_runtime(object);
    /* gold links against our definitions, unlike the other linkers. With --as-needed it drops
     * libgomp from an object that calls no others. */
    return runtime ?: runtime_of_handle(dlopen("libgomp.so.1", RTLD_LAZY));
}
