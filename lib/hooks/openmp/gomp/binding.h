/* Decides where each call of one of libgomp's functions goes.
 *
 * One libgomp is traced: the first that is used. Objects that use it call our entry points. The
 * dynamic linker mostly sees to that, and where libgomp comes first in the search order, their GOTs
 * are written to. Objects that use another runtime have their GOTs pointed at that one, since the
 * return address of a tail call would not tell whose call it is. */
#ifndef TF_HOOKS_OPENMP_GOMP_BINDING_H
#define TF_HOOKS_OPENMP_GOMP_BINDING_H

#include "hooks/openmp/gomp/runtimes.h"
#include "process/address_cache.h"

/* A route is one of these, or else the function of another runtime. */
enum {
    TF_GOMP_TRACED = 1,
    TF_GOMP_TRACED_WITHOUT_SITE, /* a tail call from the body of a construct */
};

#define TF_GOMP_ROUTE_SETS 1024U

extern TF_HIDDEN struct tf_address_cache_set tf_gomp_routes[TF_GOMP_ROUTE_SETS];

/* Not null once a route has said "traced". */
extern TF_HIDDEN const struct tf_gomp_runtime *tf_gomp_traced;

uintptr_t tf_gomp_find_route(enum tf_gomp_id id, uintptr_t code);

/* `code` is the construct's body, or else the call's return address. */
static inline uintptr_t tf_gomp_route(enum tf_gomp_id id, uintptr_t code)
{
    uint64_t key = tf_address_cache_key(code, id);
    uintptr_t route = tf_address_cache_find(tf_gomp_routes, TF_GOMP_ROUTE_SETS, key);
    return TF_LIKELY(route) ? route : tf_gomp_find_route(id, code);
}

/* Only from constructors: no other thread may be loading a library. */
void tf_gomp_bind_all(bool at_startup);
void tf_gomp_bind_module(uintptr_t address);

#endif
