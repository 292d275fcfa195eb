#include "mpi/library/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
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
#ifdef OPEN_MPI
struct tf_mpi_objects tf_mpi_objects;
#endif

static bool fits;

struct search {
    unsigned position;
    char path[4096];
};

static int take_nth_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (search->position--)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static bool is_ours(void *symbol)
{
    Dl_info theirs, ours;
    return dladdr(symbol, &theirs) && dladdr(&fits, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* What an interpreter loads is in no scope of ours. An object that has the symbol stays open. */
static void *find_in_any_object(const char *name)
{
    for (unsigned position = 1;; position++) {
        struct search search = {.position = position};
        if (!dl_iterate_phdr(take_nth_object, &search))
            return NULL;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        void *symbol = object ? dlsym(object, name) : NULL;
        if (symbol && !is_ours(symbol))
            return symbol;
        if (object)
            dlclose(object);
    }
}

static void *find_loaded(const char *name)
{
    static void *latest;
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
/* The program's own copy of an object comes first. */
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

static bool withdrawn;

static void identify(void)
{
    if (!find_loaded("MPI_Init") && !find_loaded("mpi_init_"))
        load_dropped_library();
    /* Serial builds of some programs bring stand-ins for MPI. They are none of our business. */
    struct tf_dynamic library;
    if (!tf_find_mpi_library(&library))
        return;
    if (!withdrawn)
        tf_mpi_withdraw_absent(&library);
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
    withdrawn = tf_find_mpi_library(&library);
    const char *kind = withdrawn ? tf_kind_of_mpi(&library) : NULL;
    if (kind && strcmp(kind, TF_MPI_KEY) == 0)
        tf_mpi_take_over(&library);
    tf_mpi_withdraw_absent(withdrawn ? &library : NULL);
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

static tf_code *require(void *symbol, const char *name)
{
    if (!symbol) {
        tf_say("the program calls %s, which no library of its own defines", name);
        _exit(EXIT_NO_SYMBOL);
    }
    return (tf_code *)symbol;
}

tf_code *tf_mpi_find_next(const char *symbol)
{
    return require(find_loaded(symbol), symbol);
}

tf_code *tf_mpi_find(const char *symbol)
{
    tf_mpi_library_fits();
    return tf_mpi_find_next(symbol);
}

tf_code *tf_mpi_find_procedure(const char *symbol)
{
    void *found = find_loaded(symbol);
    char bare[64];
    snprintf(bare, sizeof bare, "%.*s", (int)strlen(symbol) - 1, symbol);
    return require(found ? found : find_loaded(bare), symbol);
}

bool tf_mpi_is_part(const char *path)
{
    static const char *const prefixes[] = {"libmpi.", "libmpi_",  "libmpich", "libmpifort",  "mca_",
                                           "libmca_", "libopen-", "libpmix.", "libtracefit-"};
    const char *name = basename(path);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* The segment of MPI's that this thread met last. */
static TF_MPI_THREAD_LOCAL struct {
    uintptr_t start, size;
} owned;

static int tell_owner(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    uintptr_t address = (uintptr_t)context - object->dlpi_addr;
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        if (!tf_mpi_is_part(object->dlpi_name))
            return -1;
        owned.start = object->dlpi_addr + segment->p_vaddr;
        owned.size = segment->p_memsz;
        return 1;
    }
    return 0;
}

bool tf_mpi_owns(uintptr_t address)
{
    return address - owned.start < owned.size || dl_iterate_phdr(tell_owner, (void *)address) > 0;
}
