#include "mpi/library/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/imports.h"
#include "mpi/library/imports.h"
#include "process/warnings.h"
#include "runtime/job.h"
#include "runtime/mpi_library.h"

#define EXIT_NO_SYMBOL 127

struct tf_mpi_function tf_mpi_functions[TF_MPI_N];

static bool fits, absent_are_hidden;

struct nth_object {
    unsigned position;
    char path[4096];
};

static int take_nth_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct nth_object *nth = context;
    if (nth->position--)
        return 0;
    snprintf(nth->path, sizeof nth->path, "%s", object->dlpi_name);
    return 1;
}

/* An interpreter loads MPI with RTLD_LOCAL, where dlsym does not look. So this asks each object in
 * turn, outside dl_iterate_phdr, whose lock forbids dlopen. The one with the symbol stays open. */
static void *find_in_any_object(const char *name)
{
    struct tf_dynamic layer = tf_mpi_layer();
    for (unsigned position = 1;; position++) {
        struct nth_object nth = {.position = position};
        if (!dl_iterate_phdr(take_nth_object, &nth))
            return NULL;
        void *object = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
        void *symbol = object ? dlsym(object, name) : NULL;
        if (symbol && !tf_dynamic_holds(&layer, (uintptr_t)symbol))
            return symbol;
        if (object)
            dlclose(object);
    }
}

static void *find_loaded(const char *name)
{
    static void *latest; /* the object that find_in_any_object last found a name in */
    void *symbol = dlsym(RTLD_NEXT, name), *object = TF_ACQUIRE(latest);
    if (!symbol && object)
        symbol = dlsym(object, name);
    Dl_info info;
    if (!symbol && (symbol = find_in_any_object(name)) && dladdr(symbol, &info))
        TF_RELEASE(latest, dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
    /* The program's next dlerror is not to report our misses. */
    dlerror();
    return symbol;
}

/* --as-needed drops the library from a program whose every MPI symbol this layer defines. */
static void load_dropped_library(void)
{
    static const char *const sonames[] = TF_MPI_SONAMES;
    for (size_t i = 0; i < sizeof sonames / sizeof *sonames; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", TF_MPI_LIBDIR, sonames[i]);
        if (dlopen(sonames[i], RTLD_LAZY | RTLD_GLOBAL) || dlopen(path, RTLD_LAZY | RTLD_GLOBAL))
            return;
    }
}

#ifdef OPEN_MPI
struct tf_mpi_objects tf_mpi_objects;

/* A copy relocation in the executable takes precedence over the library's own variable. */
static void *find_object(const char *name)
{
    void *object = dlsym(RTLD_DEFAULT, name);
    return object ? object : find_loaded(name);
}
#endif

static void refuse(const struct tf_dynamic *library, const char *kind)
{
    char text[512];
    if (kind)
        snprintf(text, sizeof text,
                 "MPI calls are not traced: this MPI layer is built for " TF_MPI_NAME ", and the "
                 "program uses another MPI; give --mpi=%s to 'tracefit run' or 'tracefit cc'",
                 kind);
    else
        snprintf(
            text, sizeof text,
            "MPI calls are not traced: tracefit has no layer for %s (%.100s); link the program "
            "with the libmpi of Open MPI or MPICH",
            tf_has_standard_abi(library) ? "the standard ABI" : "this MPI",
            basename(library->info.dlpi_name));
    tf_job_refuse(text);
}

static void identify(void)
{
    if (!find_loaded("MPI_Init") && !find_loaded("mpi_init_"))
        load_dropped_library();
    /* Serial builds of some programs bring dummy MPI functions. Calls just pass on to those. */
    struct tf_dynamic library;
    if (!tf_find_mpi_library(&library))
        return;
    if (!absent_are_hidden)
        tf_mpi_hide_absent(&library);
    const char *kind = tf_kind_of_mpi(&library);
    fits = kind && strcmp(kind, TF_MPI_KEY) == 0;
#define FIND(name) fits = fits && (tf_mpi_objects.name = find_object(#name));
    TF_MPI_OBJECTS(FIND)
    if (!fits)
        refuse(&library, kind);
}

__attribute__((constructor(101))) static void load(void)
{
    tf_imports_bind((uintptr_t)load);
    int saved = errno;
    struct tf_dynamic library;
    absent_are_hidden = tf_find_mpi_library(&library);
    const char *kind = absent_are_hidden ? tf_kind_of_mpi(&library) : NULL;
    if (kind && strcmp(kind, TF_MPI_KEY) == 0)
        tf_mpi_rebind_imports(&library);
    tf_mpi_hide_absent(absent_are_hidden ? &library : NULL);
    errno = saved;
}

bool tf_mpi_library_fits(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify);
    return fits;
}

bool tf_mpi_has(enum tf_mpi_id id)
{
    return TF_LOAD(tf_mpi_functions[id].real) ||
           find_loaded(tf_mpi_descriptions[id].profiling_name);
}

tf_code *tf_mpi_find(const char *symbol)
{
    void *found = find_loaded(symbol);
    size_t last = strlen(symbol) - 1;
    if (!found && symbol[last] == '_')
        found = find_loaded(strndupa(symbol, last));
    if (!found) {
        tf_say("the program calls %s, which no library of its own defines", symbol);
        _exit(EXIT_NO_SYMBOL);
    }
    return (tf_code *)found;
}
