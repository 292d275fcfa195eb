#include "runtime/unseen.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/strbuf.h"
#include "process/module.h"
#include "process/warnings.h"
#include "runtime/start.h"
#include "settings/text.h"

#define MAX_NAMED 5U

static const struct tf_loaded *find_library(const char *prefix)
{
    const struct tf_loaded *loaded = tf_modules_first();
    while (loaded && !tf_starts_with(basename(loaded->path), prefix))
        loaded = loaded->next;
    return loaded;
}

/* Null if the runtime would have told us of any construct. */
static const char *why_ompt_is_silent(const struct tf_loaded *runtime)
{
    const char *setting = getenv("OMP_TOOL");
    if (!TF_OPENMP)
        return "this tracefit was built without OpenMP";
    if (setting && *setting && strcasecmp(setting, "enabled") != 0)
        return "OMP_TOOL turns the runtime's tool interface off";
    /* The runtime's own definition passes the call on. */
    const struct tf_loaded *first = tf_loaded_at((uintptr_t)dlsym(RTLD_DEFAULT, "ompt_start_tool"));
    if (first && first != runtime && first != tf_loaded_at((uintptr_t)find_library))
        return "another OMPT tool comes first";
    return NULL;
}

static void warn_of_openmp(const struct tf_header *header)
{
    if (TF_LOAD(header->hooks) >> TF_HOOK_OPENMP & 1)
        return;
    const struct tf_loaded *runtime = find_library("libomp.");
    if (!runtime)
        runtime = find_library("libiomp5.");
    const char *why = runtime ? why_ompt_is_silent(runtime) : NULL;
    if (why)
        tf_warn("OpenMP constructs are not traced: %s", why);
    else if (!runtime && find_library("libgomp"))
        tf_warn("OpenMP constructs are not traced: the program uses libgomp, which has no tool "
                "interface; 'tracefit run --libomp' runs it on LLVM's runtime");
}

/* What the user could rebuild: it belongs to whoever built the instrumented code, and no package
 * manager put it there. */
static bool is_users_own(const char *path, uid_t builder)
{
    static const char *const systems[] = {"/usr/", "/lib", "/opt/", "/nix/", "/cvmfs/"};
    static const char *const packages[] = {"-packages/", "/lib-dynload/", "conda",
                                           "/spack/",    "/libpython",    "/libtracefit"};
    for (size_t i = 0; i < sizeof systems / sizeof *systems; i++)
        if (tf_starts_with(path, systems[i]))
            return false;
    for (size_t i = 0; i < sizeof packages / sizeof *packages; i++)
        if (strstr(path, packages[i]))
            return false;
    struct stat file;
    return path[0] == '/' && stat(path, &file) == 0 && file.st_uid == builder;
}

/* A toolchain that a user has installed belongs to that user too. */
static bool comes_with_toolchain(const char *path)
{
    static const char *const runtimes[] = {
        "libgcc_s.", "libstdc++.", "libc++",    "libgfortran.", "libquadmath.", "libgomp.",
        "libomp.",   "libatomic.", "libiomp5.", "libflang_rt",  "libunwind."};
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
        if (tf_starts_with(basename(path), runtimes[i]))
            return true;
    const struct tf_loaded *mpi = find_library("libmpi.");
    return mpi && strncmp(path, mpi->path, (size_t)(basename(mpi->path) - mpi->path)) == 0;
}

static bool is_listed_again(const struct tf_loaded *loaded)
{
    for (const struct tf_loaded *other = loaded->next; other; other = other->next)
        if (strcmp(other->path, loaded->path) == 0)
            return true;
    return false;
}

static void warn_of_libraries(void)
{
    struct stat built;
    const struct tf_loaded *loaded = tf_modules_first();
    while (loaded && !(tf_module_is_instrumented(loaded) && stat(loaded->path, &built) == 0))
        loaded = loaded->next;
    if (!loaded)
        return;

    char names[1024];
    struct tf_strbuf text = tf_strbuf_in(names, sizeof names);
    unsigned count = 0;
    for (loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        if (loaded->module.is_program || !is_users_own(loaded->path, built.st_uid) ||
            comes_with_toolchain(loaded->path) || tf_module_is_instrumented(loaded) ||
            is_listed_again(loaded) || ++count > MAX_NAMED)
            continue;
        tf_strbuf_add(&text, count > 1 ? ", " : "");
        tf_strbuf_add(&text, basename(loaded->path));
    }
    if (count > MAX_NAMED) {
        tf_strbuf_add(&text, " and ");
        tf_strbuf_add_number(&text, count - MAX_NAMED);
        tf_strbuf_add(&text, " more");
    }
    if (count)
        tf_warn("not instrumented, so its time counts as its callers': %s; build with 'tracefit "
                "cc', or set TRACEFIT_SAMPLE_PERIOD",
                names);
}

void tf_warn_of_unseen(void)
{
    const struct tf_header *header = tf_image();
    tf_modules_scan();
    if (!TF_LIBUNWIND && tf_settings()->sample_period_ns)
        tf_warn("no samples were taken: this tracefit was built without libunwind");
    warn_of_openmp(header);
    warn_of_libraries();
}
