/* The OpenMP runtimes that the process has loaded, and which of them an object uses.
 *
 * There may be several: LLVM's has libgomp's functions too, and Python packages bring copies of
 * libgomp under other names. A call has to reach the runtime that it would have reached without us,
 * or omp_get_thread_num, which we do not stand in for, answers for another team. dlsym(RTLD_NEXT)
 * cannot tell: it does not see what a local dlopen has loaded. */
#ifndef TF_HOOKS_OPENMP_GOMP_RUNTIMES_H
#define TF_HOOKS_OPENMP_GOMP_RUNTIMES_H

#include "base/dynamic.h"
#include "hooks/openmp/gomp/functions.h"

/* It is never freed, and its library is never unloaded. */
struct tf_gomp_runtime {
    struct tf_gomp_runtime *next;
    struct tf_dynamic object;
    int (*thread_number)(void), (*team_size)(void), (*max_threads)(void);
    uintptr_t functions[TF_GOMP_N];
    bool is_wrapped[TF_GOMP_N]; /* the program or another tool defines that function too */
};

struct tf_gomp_symbol {
    const char *name, *version;
};

extern const struct tf_gomp_symbol tf_gomp_symbols[TF_GOMP_N];

/* TF_GOMP_N if the import is none of them. */
enum tf_gomp_id tf_gomp_id_of(const struct tf_import *import);

bool tf_gomp_is_runtime(const struct tf_dynamic *object);

/* Whether it is a runtime that has no tool interface, unlike LLVM's and Intel's. */
bool tf_gomp_is_libgomp(const struct tf_dynamic *object);

/* The first use of a runtime takes the lock of dlopen, as tf_gomp_runtime_in_scope always does. A
 * worker must not: its master may be in a constructor, and hold that lock. */
const struct tf_gomp_runtime *tf_gomp_runtime_at(uintptr_t address);

/* Null unless exactly one is loaded. */
const struct tf_gomp_runtime *tf_gomp_only_runtime(void);

/* The one in the program's own scope, or null. */
const struct tf_gomp_runtime *tf_gomp_global_runtime(void);

/* The one that the dynamic linker has bound imports of the object to, or null. */
const struct tf_gomp_runtime *tf_gomp_runtime_bound_to(const struct tf_dynamic *object);

/* The one that it would bind them to now; failing that, any. Null if there is none to be had. */
const struct tf_gomp_runtime *tf_gomp_runtime_in_scope(const struct tf_dynamic *object);

/* The library whose dlopen loaded the object, and so gave it its local scope. */
struct tf_dynamic tf_gomp_opened_with(const struct tf_dynamic *object);

#endif
