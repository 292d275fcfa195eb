#include "runtime/coverage.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/strbuf.h"
#include "hooks/openmp/constructs.h"
#include "hooks/openmp/gomp/unseen.h"
#include "loader/scan.h"
#include "output/directory.h"
#include "process/children.h"
#include "process/module.h"
#include "process/self.h"
#include "process/warnings.h"
#include "runtime/mpi_loader.h"
#include "settings/text.h"

#define MAX_NAMED 5U
#define NOTHING "nothing was recorded, so no trace was written: "

/* For a shell or another program that only starts the real one. */
static void explain_wrapper(void)
{
    if (!tf_is_first_rank() || tf_output_is_taken())
        return;
    char line[512];
    TF_PRINT_INTO(line,
                  "nothing was recorded in %s itself. Programs that it started have their own "
                  "trace if they use MPI or OpenMP or were built with 'tracefit cc'; to "
                  "sample another, " TF_RUN_ADVICE,
                  program_invocation_short_name);
    tf_say_text(line);
}

void tf_coverage_explain_empty(void)
{
    if (tf_mpi_wrappers_were_missed()) {
        if (tf_is_first_rank())
            tf_say_text("nothing else was recorded, so no trace was written");
        return;
    }
    const struct tf_settings *settings = tf_settings();
    bool instrumented = false, explained = false;
    for (const struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        instrumented |= loaded->module.hooks != 0;
        explained |= loaded->untraceable;
    }
    if (explained)
        return;
    if (tf_children_count())
        tf_say_text(NOTHING
                    "instrumented functions ran only in children of fork, which are not "
                    "traced; start workers with exec, as Python's start method 'spawn' does");
    else if (!instrumented && tf_children_cpu_us())
        explain_wrapper();
    else if (settings->level == TF_DETAIL_OFF || settings->level == TF_DETAIL_FORCEOFF)
        tf_say_text(NOTHING "TRACEFIT_LEVEL turns recording off");
    else if (instrumented && settings->filter[0])
        tf_say_text(NOTHING "TRACEFIT_FILTER excludes every function that ran");
    else if (instrumented)
        tf_say_text(NOTHING "no instrumented function ran; compile, not only link, with "
                            "'tracefit cc'");
    else if (settings->sample_period_ns)
        tf_say_text(NOTHING "the program ended before its first sample");
    else
        tf_say_text(NOTHING "the program has no instrumented functions and made no MPI, OpenMP or "
                            "tracefit call; build it with 'tracefit cc', or set "
                            "TRACEFIT_SAMPLE_PERIOD=auto");
}

static const struct tf_loaded *find_library(const char *prefix)
{
    const struct tf_loaded *loaded = tf_modules_first();
    while (loaded && !tf_starts_with(basename(loaded->path), prefix))
        loaded = loaded->next;
    return loaded;
}

/* Null if the runtime would have told us of any construct. */
static const char *why_ompt_is_off(const struct tf_loaded *runtime)
{
    const char *setting = getenv("OMP_TOOL");
    if (!TF_OPENMP)
        return "this tracefit was built without OMPT, which LLVM's runtime needs";
    if (setting && *setting && strcasecmp(setting, "enabled") != 0)
        return "OMP_TOOL turns the runtime's tool interface off";
    /* The runtime's own definition passes the call on. */
    const struct tf_loaded *first = tf_loaded_at((uintptr_t)dlsym(RTLD_DEFAULT, "ompt_start_tool"));
    if (first && first != runtime && first != tf_loaded_at((uintptr_t)find_library))
        return "another OMPT tool comes first";
    return NULL;
}

static void warn_of_openmp(void)
{
    const struct tf_loaded *runtime = find_library("libomp.");
    if (!runtime)
        runtime = find_library("libiomp5.");
    const char *why = runtime && !TF_LOAD(tf_omp_tool_started) ? why_ompt_is_off(runtime) : NULL;
    if (why)
        tf_warn("OpenMP constructs are not traced: %s", why);
    tf_gomp_warn_of_unseen();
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

/* The libraries of a compiler or an MPI that the user has installed pass is_users_own too. */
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
        tf_strbuf_printf(&text, "%s%s", count > 1 ? ", " : "", basename(loaded->path));
    }
    if (count > MAX_NAMED)
        tf_strbuf_printf(&text, " and %u more", count - MAX_NAMED);
    if (count)
        tf_warn("not instrumented, so its time counts as its callers': %s; build with 'tracefit "
                "cc', or set TRACEFIT_SAMPLE_PERIOD",
                names);
}

void tf_coverage_warn(void)
{
    tf_modules_scan();
    if (!TF_LIBUNWIND && tf_settings()->sample_period_ns)
        tf_warn("no samples were taken: this tracefit was built without libunwind");
    warn_of_openmp();
    warn_of_libraries();
}
