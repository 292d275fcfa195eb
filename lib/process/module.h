/* The executable and the shared libraries: which of them holds an address. A module goes into the
 * image when a region first needs it. The table is as of the last scan (loader/scan.h), and may be
 * read in hooks and signal handlers. */
#ifndef TF_PROCESS_MODULE_H
#define TF_PROCESS_MODULE_H

#include "buffer/tables.h"

/* A module that is loaded, or was at some scan. Entries are never freed. */
struct tf_loaded {
    struct tf_loaded *next;
    struct tf_module module; /* its `unloaded` and `hooks` are current */
    tf_ref stored;           /* its entry in the image, or 0 */
    uint32_t loads;          /* how often it has called tracefit_module_loaded */
    bool filtered;           /* the filter has been applied to it */
    bool untraceable;        /* in part or whole, and the user has been told why */
    const char *name;        /* as the dynamic linker has it, or null if it was not asked */
    char path[];
};

struct tf_loaded *tf_modules_first(void);

/* Null if no module holds `address`. */
struct tf_loaded *tf_loaded_at(uintptr_t address);

/* The entry in the image, made if need be; or 0. */
tf_ref tf_module_at(uintptr_t address);

struct tf_wrappers {
    uintptr_t low, high;
};

/* The addresses of tracefit's MPI wrapper library, if that is loaded, and of the entry points that
 * stand in for libgomp's. */
extern TF_HIDDEN struct tf_wrappers tf_wrappers, tf_gomp_wrappers;

TF_INLINE bool tf_is_wrapper(uintptr_t address)
{
    return (address >= TF_LOAD(tf_wrappers.low) && address < TF_LOAD(tf_wrappers.high)) ||
           (address >= TF_LOAD(tf_gomp_wrappers.low) && address < TF_LOAD(tf_gomp_wrappers.high));
}

/* Whether it has reported calls. One that was compiled with -finstrument-functions but not
 * linked by `tracefit cc` has no `hooks`, so its regions tell. */
bool tf_module_is_instrumented(const struct tf_loaded *loaded);

/* Adds to the list, for the scan. */
void tf_modules_add(struct tf_loaded *loaded);

/* What interpose/dlclose.c has seen. A library that was not built for tracing does not announce its
 * end, yet samples and OpenMP constructs may lie in it, and another may take its addresses. */
extern TF_HIDDEN uint64_t tf_unloads;

/* How many calls of dlclose are under way, and whether the monitor thread holds up further ones
 * while it reads a module's headers. Each side sets its own and then reads the other. */
extern TF_HIDDEN uint32_t tf_unloads_under_way;
extern TF_HIDDEN bool tf_unloads_are_held;

/* How many calls of dlclose the thread is in. */
extern TF_HIDDEN _Thread_local unsigned tf_unload_depth __attribute__((tls_model("initial-exec")));

static inline bool tf_is_unloading(void)
{
    return tf_unload_depth;
}

/* While this stays the same, an address in code means the same. */
static inline uint64_t tf_unload_count(void)
{
    return TF_LOAD(tf_unloads);
}

#endif
