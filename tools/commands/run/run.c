/* tracefit run: starts a program that was not rebuilt, with tracefit preloaded. */
#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/arguments.h"
#include "common/command.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/setting_flags.h"
#include "launch/built.h"
#include "launch/installation.h"
#include "launch/mpi.h"
#include "launch/program.h"
#include "settings/text.h"

struct run_request {
    enum tf_mpi mpi;
    const char *libomp; /* null: not asked for; empty: to be searched for */
};

static bool take_libomp(void *self, const char *value)
{
    ((struct run_request *)self)->libomp = value ? value : "";
    return true;
}

/* Returns the program and its arguments, or null after saying what is wrong. */
static char **read_request(int argc, char **argv, struct run_request *request)
{
    const struct tf_flag own[] = {
        {"--mpi", .take = tf_take_mpi, .self = &request->mpi},
        {"--libomp", .take = take_libomp, .self = request, .takes = TF_VALUE_ATTACHED},
        {0}};
    struct tf_setting_flags flags;
    tf_setting_flags_init(&flags, own);
    char **command = tf_read_command(argc, argv, flags.list.at,
                                     "a program, as in 'tracefit run -- ./prog'", NULL);
    free(flags.list.at);
    return command;
}

static bool is_launcher(const char *program)
{
    char name[NAME_MAX];
    program = basename(program);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(program, "."), program);
    return tf_is_one_of(name, "mpirun mpiexec orterun prterun srun aprun jsrun ibrun");
}

/* The newest LLVM that a distribution keeps in a directory of its own, else what the loader finds.
 */
static bool find_libomp(const char *given, char path[PATH_MAX])
{
    if (*given)
        return realpath(given, path) && dlopen(path, RTLD_LAZY);
    glob_t found;
    const char *newest = NULL;
    glob("/usr/lib/llvm-*/lib/libomp.so", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (access(found.gl_pathv[i], R_OK) == 0 &&
            (!newest || strverscmp(found.gl_pathv[i], newest) > 0))
            newest = found.gl_pathv[i];
    const char *const candidates[] = {"libomp.so", newest, "libomp.so.5"};
    *path = '\0';
    for (size_t i = 0; !*path && i < sizeof candidates / sizeof *candidates; i++) {
        void *library = candidates[i] ? dlopen(candidates[i], RTLD_LAZY) : NULL;
        struct link_map *map;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
            snprintf(path, PATH_MAX, "%s", map->l_name);
    }
    globfree(&found);
    return *path;
}

static void append_to_variable(const char *variable, const char *entry)
{
    const char *old = getenv(variable);
    char *joined = tf_format("%s%s%s", old ? old : "", old && *old ? ":" : "", entry);
    setenv(variable, joined, 1);
    free(joined);
}

/* LD_PRELOAD splits at blanks and colons, and knows no quoting. LD_LIBRARY_PATH takes blanks. */
static bool preload(char *path)
{
    if (strchr(path, ':')) {
        tf_warn("cannot preload %s: the dynamic loader takes no colon in a path", path);
        return false;
    }
    char *slash = strrchr(path, '/');
    if (slash && strchr(path, ' ')) {
        *slash = '\0';
        append_to_variable("LD_LIBRARY_PATH", path);
        path = slash + 1;
    }
    append_to_variable("LD_PRELOAD", path);
    return true;
}

/* A libgomp that the user preloads is to come after libtracefit, or no call would pass that. */
static void preload_libgomp_last(void)
{
    char *list = tf_format("%s", getenv("LD_PRELOAD"));
    struct tf_words last = {0};
    unsetenv("LD_PRELOAD");
    for (char *rest = list, *entry; (entry = strsep(&rest, ": "));)
        if (tf_starts_with(basename(entry), "libgomp"))
            tf_words_add(&last, entry);
        else if (*entry)
            append_to_variable("LD_PRELOAD", entry);
    for (size_t i = 0; i < last.count; i++)
        append_to_variable("LD_PRELOAD", last.at[i]);
    tf_words_free(&last);
    free(list);
}

static bool preload_mpi_wrappers(enum tf_mpi mpi, const struct tf_words *libraries)
{
    /* Otherwise libtracefit.so would load the MPI wrappers by itself. */
    if (mpi == TF_MPI_NONE)
        setenv("TRACEFIT_INTERNAL_NO_MPI", "1", 1);
    for (size_t i = 0; !mpi && i < libraries->count; i++)
        mpi = tf_mpi_of_library(libraries->at[i]);
    /* An interpreter or a script shows its MPI only later. */
    if (!mpi)
        mpi = tf_mpi_of_environment();
    if (!mpi)
        mpi = tf_mpi_default();
    char path[PATH_MAX];
    return !tf_find_mpi_wrappers(mpi, path) || preload(path);
}

static int preload_all(const struct run_request *request, const struct tf_words *libraries)
{
    char path[PATH_MAX];
    /* AddressSanitizer ends a program in which it is not the first library. */
    for (size_t i = 0; i < libraries->count; i++)
        if (tf_starts_with(basename(libraries->at[i]), "libasan.") && !preload(libraries->at[i]))
            return TF_EXIT_FAILURE;
    if (!preload_mpi_wrappers(request->mpi, libraries))
        return TF_EXIT_FAILURE;
    if (!tf_find_library("libtracefit.so", path))
        return tf_fail("%s is missing", path);
    if (!preload(path))
        return TF_EXIT_FAILURE;
    if (!request->libomp)
        return TF_EXIT_OK;
    if (!TF_HAVE_OPENMP)
        return tf_fail("--libomp: this tracefit was built without OMPT");
    if (!find_libomp(request->libomp, path)) {
        const char *why = *request->libomp ? dlerror() : NULL;
        return why ? tf_fail("--libomp: cannot load %s", why)
                   : tf_fail("cannot find %s; --libomp=FILE names LLVM's libomp",
                             *request->libomp ? request->libomp : "libomp.so");
    }
    return preload(path) ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

static bool is_rank_0(void)
{
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    return rank && strcmp(rank, "0") == 0;
}

static int prepare(const char *name, const struct run_request *request)
{
    char path[PATH_MAX];
    if (!tf_find_program(name, path))
        return TF_EXIT_OK; /* starting it will say why */
    if (tf_program_is_privileged(path))
        return tf_fail("cannot trace %s: it is set-user-ID, set-group-ID or has capabilities, so "
                       "nothing can be preloaded into it; trace a plain copy",
                       name);
    struct tf_words libraries = {0};
    enum tf_program_kind kind = tf_program_inspect(path, &libraries);
    int status;
    if (kind == TF_PROGRAM_STATIC)
        status = tf_fail("cannot trace %s: it is statically linked; link it without -static", name);
    else if (kind == TF_PROGRAM_FOREIGN)
        status = tf_fail("cannot trace %s: it is built for another architecture", name);
    else
        status = preload_all(request, &libraries);
    if (status == TF_EXIT_OK)
        preload_libgomp_last();
    if (status == TF_EXIT_OK && request->mpi != TF_MPI_NONE && is_rank_0() &&
        tf_program_defines(path, "PMPI_Comm_rank"))
        tf_warn("MPI calls will not be traced: MPI is linked statically into %s; link it with the "
                "shared library",
                name);
    tf_words_free(&libraries);
    return status;
}

static int run_program(int argc, char **argv)
{
    struct run_request request = {0};
    char **command = read_request(argc, argv, &request);
    if (!command)
        return TF_EXIT_USAGE;
    if (is_launcher(command[0]))
        return tf_usage("%s is a launcher; put tracefit after it: %s ... tracefit run -- PROGRAM",
                        command[0], command[0]);

    /* The library warns of unknown names itself. */
    struct tf_settings settings;
    struct tf_origin origins[TF_SETTING_N];
    if (!tf_flags_check(&settings, origins, false))
        return TF_EXIT_USAGE;
    int status = prepare(command[0], &request);
    if (status != TF_EXIT_OK)
        return status;

    char pid[24];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    setenv("TRACEFIT_INTERNAL_RUN_PID", pid, 1);
    if (TF_HAVE_LIBUNWIND)
        setenv("TRACEFIT_INTERNAL_SAMPLES", "1", 1);
    return tf_exec(command);
}

TF_COMMAND(20, .name = "run", .arguments = "[FLAGS] [SETTINGS] -- PROGRAM ARGS...",
           .summary = "Trace a program without rebuilding it: MPI, OpenMP and samples.",
           .help = "It goes after the launcher: mpirun -n 4 tracefit run -- ./prog\n"
                   "\n"
                   "  --mpi MPI        openmpi, mpich or none; by default the program's own\n"
                   "  --libomp[=FILE]  run a gcc-built program on LLVM's OpenMP runtime\n"
                   "  -o DIR           short for --output\n",
           .run = run_program)
