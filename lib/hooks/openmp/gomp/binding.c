#include "hooks/openmp/gomp/binding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arch/abi.h"
#include "arch/syscall.h"
#include "process/warnings.h"
#include "settings/text.h"

#define EXIT_NO_SYMBOL 127

struct tf_address_cache_set tf_gomp_routes[TF_GOMP_ROUTE_SETS];
const struct tf_gomp_runtime *tf_gomp_traced;

/* The runtime that came with the program. It is first in every object's scope. */
static const struct tf_gomp_runtime *initial;

/* This library. Set before `initial`. */
static struct tf_dynamic library;

struct binding {
    struct tf_dynamic self;
    const struct tf_dynamic *object;
    const struct tf_gomp_runtime *runtime;
    bool is_traced;
};

static bool is_traced(const struct tf_gomp_runtime *runtime)
{
    const struct tf_gomp_runtime *first = NULL;
    return tf_gomp_is_libgomp(&runtime->object) && runtime->thread_number && runtime->team_size &&
           runtime->max_threads &&
           (TF_SWAP_IF(tf_gomp_traced, first, runtime) ||
            tf_dynamic_is(&first->object, &runtime->object));
}

/* Without a version, the name of a lock function means the old one. */
static bool means_our_version(const struct tf_import *import, enum tf_gomp_id id)
{
    const char *version = tf_import_version(import);
    return version ? strcmp(version, tf_gomp_symbols[id].version) == 0
                   : tf_starts_with(import->name, "GOMP_");
}

static bool bind_import(const struct tf_import *import, void *context)
{
    const struct binding *binding = context;
    enum tf_gomp_id id = tf_gomp_id_of(import);
    if (id == TF_GOMP_N || !TF_RELOCATES_GOT(import->type))
        return false;
    uintptr_t ours = tf_dynamic_address(&binding->self, import->name);
    uintptr_t theirs = binding->runtime->functions[id], present = TF_LOAD(*import->slot);
    uintptr_t wanted = binding->is_traced ? ours : theirs;
    bool is_lazy = import->is_call && tf_dynamic_holds(import->object, present);
    bool may_change =
        present == ours || (!binding->runtime->is_wrapped[id] &&
                            (is_lazy ? means_our_version(import, id) : present == theirs));
    if (may_change && theirs && present != wanted)
        tf_dynamic_write(import->object, import->slot, &wanted, sizeof wanted);
    return false;
}

/* The lock of tf_each_dynamic keeps a thread from protecting a page that another is writing to. */
static bool bind_if_meant(const struct tf_dynamic *object, void *context)
{
    const struct binding *binding = context;
    if (!tf_dynamic_is(object, binding->object))
        return false;
    tf_each_import(object, bind_import, context);
    return true;
}

static void bind_object(const struct tf_dynamic *object, const struct tf_gomp_runtime *runtime)
{
    struct binding binding = {.object = object, .runtime = runtime};
    if (!runtime || !tf_dynamic_at((uintptr_t)bind_object, &binding.self))
        return;
    binding.is_traced = is_traced(runtime);
    tf_each_dynamic(bind_if_meant, &binding);
}

static bool is_ours(const struct tf_import *import, void *unused)
{
    (void)unused;
    return tf_gomp_id_of(import) != TF_GOMP_N;
}

static bool has_runtime(const struct tf_dynamic *object, void *unused)
{
    (void)unused;
    return tf_gomp_is_runtime(object);
}

/* Once the program runs, the scope says too little: RTLD_DEEPBIND may have changed it. */
static bool bind_if_certain(const struct tf_dynamic *object, void *given)
{
    if (tf_each_import(object, is_ours, NULL))
        bind_object(object, given ?: tf_gomp_only_runtime() ?: tf_gomp_runtime_bound_to(object));
    return false;
}

struct object_list {
    size_t index, wanted;
    struct tf_dynamic found;
};

static bool is_nth(const struct tf_dynamic *object, void *context)
{
    struct object_list *list = context;
    list->found = *object;
    return list->index++ == list->wanted;
}

void tf_gomp_bind_all(bool at_startup)
{
    const struct tf_gomp_runtime *global =
        tf_each_dynamic(has_runtime, NULL) ? tf_gomp_global_runtime() : NULL;
    if (at_startup && tf_dynamic_at((uintptr_t)tf_gomp_bind_all, &library))
        TF_RELEASE(initial, global);
    /* One at a time, since finding a runtime may call dlopen. */
    for (struct object_list list = {0}; global && tf_each_dynamic(is_nth, &list); list.wanted++) {
        bind_if_certain(&list.found, (void *)TF_LOAD(initial));
        list.index = 0;
    }
}

void tf_gomp_bind_module(uintptr_t address)
{
    struct tf_dynamic object;
    if (tf_each_dynamic(has_runtime, NULL) && tf_dynamic_at(address, &object))
        bind_if_certain(&object, NULL);
}

struct caller_search {
    enum tf_gomp_id id;
    uintptr_t entry;
    struct tf_dynamic found;
};

static bool leads_to_entry(const struct tf_import *import, void *context)
{
    return TF_LOAD(*import->slot) == ((const struct caller_search *)context)->entry;
}

static bool calls_entry(const struct tf_dynamic *object, void *context)
{
    struct caller_search *search = context;
    if (!tf_each_import(object, leads_to_entry, search))
        return false;
    search->found = *object;
    return true;
}

static bool imports_it(const struct tf_import *import, void *context)
{
    return tf_gomp_id_of(import) == ((const struct caller_search *)context)->id;
}

/* An object that has used the traced runtime keeps it, though another may come first in its scope
 * later. Its bound imports would show that, but it need not have any. */
struct client {
    struct client *next;
    const void *place;
    char name[];
};

static struct client *clients;

static bool is_client(const struct tf_dynamic *object)
{
    const struct client *client = TF_ACQUIRE(clients);
    while (client &&
           (client->place != object->dynamic || strcmp(client->name, object->info.dlpi_name) != 0))
        client = client->next;
    return client;
}

static void add_client(const struct tf_dynamic *object)
{
    size_t size = strlen(object->info.dlpi_name) + 1;
    struct client *client = is_client(object) ? NULL : malloc(sizeof *client + size);
    if (!client)
        return;
    client->place = object->dynamic;
    memcpy(client->name, object->info.dlpi_name, size);
    client->next = TF_ACQUIRE(clients);
    while (!TF_SWAP_IF(clients, client->next, client))
        continue;
}

/* The objects of one dlopen have one scope, so until more are loaded, the first that calls answers
 * for the rest. The workers of a team in a constructor could not ask the dynamic linker. */
static const struct tf_gomp_runtime *one_of_several(const struct tf_dynamic *object)
{
    enum { SETS = 16 };
    static struct tf_address_cache_set scopes[SETS];
    const struct tf_gomp_runtime *runtime = tf_gomp_runtime_bound_to(object);
    if (is_client(object))
        return runtime ?: TF_ACQUIRE(tf_gomp_traced);
    uint64_t key = tf_address_cache_key((uintptr_t)tf_gomp_opened_with(object).dynamic, 0) +
                   object->info.dlpi_adds;
    const struct tf_gomp_runtime *known = (void *)tf_address_cache_find(scopes, SETS, key);
    runtime = runtime ?: known ?: tf_gomp_runtime_in_scope(object);
    if (runtime && !known)
        tf_address_cache_add(scopes, SETS, key, (uintptr_t)runtime);
    return runtime;
}

/* If the object at `code` does not import the function, this was another's tail call. */
static const struct tf_gomp_runtime *runtime_of_caller(enum tf_gomp_id id, uintptr_t code,
                                                       const struct tf_dynamic *self)
{
    struct caller_search search = {id, tf_dynamic_address(self, tf_gomp_symbols[id].name), *self};
    const struct tf_dynamic *caller = &search.found;
    const struct tf_gomp_runtime *runtime = TF_ACQUIRE(initial) ?: tf_gomp_only_runtime();
    bool is_found = tf_dynamic_at(code, &search.found);
    /* The search is slow, and needless if all use the one runtime that is traced. */
    if (!(runtime && is_traced(runtime)) &&
        !(is_found && tf_each_import(caller, imports_it, &search)))
        tf_each_dynamic(calls_entry, &search);
    if (!runtime)
        runtime = one_of_several(caller);
    if (runtime && is_traced(runtime))
        add_client(caller);
    else
        bind_object(caller, runtime);
    return runtime;
}

uintptr_t tf_gomp_find_route(enum tf_gomp_id id, uintptr_t code)
{
    int saved = errno;
    uint64_t key = tf_address_cache_key(code, id);
    /* The usual program needs no lock here, which in the child of a fork could be held for good. */
    const struct tf_gomp_runtime *runtime = TF_ACQUIRE(initial);
    struct tf_dynamic self = runtime ? library : (struct tf_dynamic){0};
    if (!runtime)
        tf_dynamic_at((uintptr_t)tf_gomp_find_route, &self);
    bool from_us = tf_dynamic_holds(&self, code);
    if (!runtime && from_us)
        runtime = TF_ACQUIRE(tf_gomp_traced);
    if (!runtime || !is_traced(runtime))
        runtime = runtime_of_caller(id, code, &self);
    if (!runtime || !runtime->functions[id]) {
        /* As the dynamic linker would. */
        tf_say("the program calls %s, and no OpenMP runtime that defines it could be loaded",
               tf_gomp_symbols[id].name);
        TF_SYSCALL(SYS_exit_group, EXIT_NO_SYMBOL);
        __builtin_unreachable();
    }
    uintptr_t route = !is_traced(runtime) ? runtime->functions[id]
                      : from_us || tf_dynamic_holds(&runtime->object, code)
                          ? TF_GOMP_TRACED_WITHOUT_SITE
                          : TF_GOMP_TRACED;
    tf_address_cache_add(tf_gomp_routes, TF_GOMP_ROUTE_SETS, key, route);
    errno = saved;
    return route;
}
