/* tracefit cc: runs a compiler with the flags that make its output trace itself. */
#include "commands/cc/cmake.h"
#include "commands/cc/compiler.h"
#include "commands/cc/hook_flags.h"
#include "commands/cc/invocation.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/process.h"
#include "launch/built.h"
#include "launch/installation.h"

struct cc_request {
    enum tf_cc_hook hook;
    enum tf_mpi mpi;
    bool dry_run;
};

static void refuse_flag(const char *word)
{
    tf_warn("unknown flag %s; name the compiler first, as in 'tracefit cc clang %s ...'", word,
            word);
}

/* These go before the user's arguments, so that our MPI wrappers precede the MPI libraries. They
 * are named by path: a -L of ours would change where the user's libraries are found. */
static bool add_libraries(struct tf_command_line *line, const struct tf_invocation *invocation,
                          enum tf_mpi mpi)
{
    char module[PATH_MAX];
    char library[PATH_MAX];
    char wrappers[PATH_MAX];
    if (!tf_find_library("libtracefit-module.a", module) ||
        !tf_find_library("libtracefit.so", library)) {
        tf_warn("libtracefit.so or libtracefit-module.a is missing from %s",
                tf_library_directory());
        return false;
    }
    tf_add_flags(line, TF_MODULE_FLAGS);
    tf_add_linker_word_first(line, module);
    /* Once the linker has seen our hooks, it would take nothing from there. */
    if (invocation->archive_of_hooks) {
        tf_add_flags(line, "-Wl,-u,__cyg_profile_func_enter -Wl,-u,__cyg_profile_func_exit");
        tf_add_linker_word_first(line, invocation->archive_of_hooks);
    }
    tf_add_flag(line, "-Wl,--push-state,--no-as-needed");
    if (tf_find_mpi_wrappers(mpi, wrappers))
        tf_add_linker_word_first(line, wrappers);
    tf_add_linker_word_first(line, library);
    tf_add_flag(line, "-Wl,--pop-state");
    return true;
}

/* These go last, so that the user's own directories are searched first. */
static void add_directories(struct tf_command_line *line, const struct tf_invocation *invocation,
                            bool links)
{
    const struct tf_words *includes = tf_include_directories();
    for (size_t i = 0; invocation->has_source && i < includes->count; i++)
        tf_add_flag(line, "-I%s", includes->at[i]);
    if (links && !tf_libraries_are_system()) {
        tf_add_linker_word_last(line, "-rpath");
        tf_add_linker_word_last(line, tf_library_directory());
    }
}

/* Our wrappers define every MPI name that the program uses, so --as-needed would drop the MPI that
 * the user chose. The libraries that mpicc adds come after these words. */
static void keep_mpi_needed(struct tf_command_line *line, const struct tf_invocation *invocation)
{
    tf_add_linker_word_last(line, "--no-as-needed");
    for (size_t i = 0; i < invocation->mpi_libraries.count; i++)
        tf_add_linker_word_last(line, invocation->mpi_libraries.at[i]);
}

static int add_arguments(struct tf_command_line *line, char **command,
                         const struct tf_invocation *invocation, const struct tf_compiler *compiler,
                         struct cc_request request)
{
    bool compiles = invocation->compiles && !invocation->is_probe;
    bool links = invocation->links && !invocation->is_probe;
    bool is_clang = compiler->family == TF_FAMILY_CLANG;
    if (links && invocation->is_static)
        return tf_fail("cannot trace a program linked with -static, since tracefit is a shared "
                       "library; -Wl,-Bstatic links chosen libraries statically");
    if (compiles && !tf_add_hook(line, request.hook, compiler, invocation))
        return TF_EXIT_USAGE;
    if (!compiles && links && !tf_add_hook_for_link(line, request.hook, compiler))
        return TF_EXIT_FAILURE;
    if (invocation->asks_for_xray && is_clang)
        tf_add_flags(line, "-fxray-instrument -fno-xray-link-deps");
    /* nvcc gives the same flags to each run of its host compiler. */
    if (compiler->is_nvcc && is_clang)
        tf_add_flag(line, "-Qunused-arguments");
    if (links && invocation->may_offload && compiler->family == TF_FAMILY_GNU && !compiler->is_nvcc)
        tf_add_gcc_device_hooks(line, command);
    if (links && invocation->has_static_mpi && request.mpi != TF_MPI_NONE) {
        tf_warn("MPI calls will not be traced: the MPI library is linked statically");
        request.mpi = TF_MPI_NONE;
    }
    if (!request.mpi)
        request.mpi = compiler->mpi ? compiler->mpi : invocation->mpi;
    if (links && !add_libraries(line, invocation, request.mpi))
        return TF_EXIT_FAILURE;

    while (*++command)
        tf_words_add(&line->words, *command);
    add_directories(line, invocation, links);
    if (links && request.mpi && request.mpi != TF_MPI_NONE)
        keep_mpi_needed(line, invocation);
    return TF_EXIT_OK;
}

static int run_cc(int argc, char **argv)
{
    struct cc_request request = {0};
    const struct tf_flag flags[] = {{"--hook", .take = tf_take_hook, .self = &request.hook},
                                    {"--mpi", .take = tf_take_mpi, .self = &request.mpi},
                                    {"--dry-run", .given = &request.dry_run},
                                    {0}};
    char **command = tf_read_command(
        argc, argv, flags, "a compiler, as in 'tracefit cc clang -O2 prog.c'", refuse_flag);
    if (!command)
        return TF_EXIT_USAGE;
    struct tf_command_line line = {0};
    while (command[1] && tf_is_compiler_launcher(*command))
        tf_words_add(&line.words, *command++);
    tf_words_add(&line.words, *command);

    struct tf_compiler compiler = {.is_nvcc = tf_is_nvcc(*command)};
    struct tf_invocation invocation = tf_invocation_read(command + 1, compiler.is_nvcc);
    if ((invocation.compiles || invocation.links) && (!invocation.is_probe || compiler.is_nvcc))
        compiler = tf_compiler_identify(command);
    line.is_nvcc = compiler.is_nvcc;
    int status = add_arguments(&line, command, &invocation, &compiler, request);
    if (status == TF_EXIT_OK && !tf_cmake_leave_scripts(argv, command, &compiler, &line.words))
        status = TF_EXIT_FAILURE;
    tf_invocation_free(&invocation);
    if (status == TF_EXIT_OK && request.dry_run)
        tf_words_print(&line.words);
    else if (status == TF_EXIT_OK)
        status = tf_exec(line.words.at);
    tf_words_free(&line.words);
    return status;
}

TF_COMMAND(10, .name = "cc", .arguments = "[FLAGS] COMPILER ARGS...",
           .summary = "Compile or link a program so that it traces itself.",
           .help =
               "COMPILER is clang, clang++, gcc, g++, gfortran, flang, nvcc, or an MPI wrapper\n"
               "around one. Use it for every step of a build: make CC='tracefit cc mpicc'.\n"
               "\n"
               "  --hook HOOK  xray, fentry, instrument-functions or none; by default xray with\n"
               "               clang, and fentry with GCC\n"
               "  --mpi MPI    openmpi, mpich or none; by default the one that is linked\n"
               "  --dry-run    print the command instead of running it\n",
           .run = run_cc)
