#include "commands/cc/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/cc/invocation.h"
#include "common/process.h"
#include "common/words.h"
#include "settings/text.h"

bool tf_is_compiler_launcher(const char *name)
{
    return tf_is_one_of(basename(name), "ccache sccache distcc icecc");
}

/* As in x86_64-linux-gnu-gcc-12, but not as in pgcc. */
static bool has_part(const char *name, const char *part)
{
    const char *found = strstr(name, part);
    return found && (found == name || found[-1] == '-');
}

static enum tf_family family_by_name(const char *name)
{
    if (strstr(name, "flang"))
        return TF_FAMILY_FLANG;
    if (strstr(name, "clang"))
        return TF_FAMILY_CLANG;
    if (has_part(name, "gcc") || has_part(name, "g++") || has_part(name, "gfortran"))
        return TF_FAMILY_GNU;
    return TF_FAMILY_OTHER;
}

/* The name of the file that links lead to, or else the name itself. */
static const char *real_name(const char *name, char real[PATH_MAX])
{
    char path[PATH_MAX];
    if (tf_find_program(name, path) && realpath(path, real) && !tf_is_compiler_launcher(real))
        return basename(real);
    return basename(name);
}

bool tf_is_nvcc(const char *name)
{
    char real[PATH_MAX];
    return strcmp(basename(name), "nvcc") == 0 || strcmp(real_name(name, real), "nvcc") == 0;
}

static enum tf_family family_of(char *name)
{
    char real[PATH_MAX];
    enum tf_family family = family_by_name(real_name(name, real));
    if (family)
        return family;
    int status;
    char *version = tf_capture((char *[]){name, "--version", NULL}, &status);
    if (!version)
        return TF_FAMILY_OTHER;
    if (strstr(version, "Free Software Foundation"))
        family = TF_FAMILY_GNU;
    else if (strstr(version, "flang version") || strstr(version, "flang-new version"))
        family = TF_FAMILY_FLANG;
    else if (strstr(version, "clang version"))
        family = TF_FAMILY_CLANG;
    free(version);
    return family;
}

struct tf_words tf_compiler_alone(char *const *command)
{
    struct tf_words words = {0};
    tf_words_add(&words, command[0]);
    for (char *const *word = command + 1; *word; word++)
        if (tf_starts_with(*word, "-cc=") || tf_starts_with(*word, "-cxx=") ||
            tf_starts_with(*word, "-fc=") || tf_starts_with(*word, "-f90="))
            tf_words_add(&words, *word);
    return words;
}

/* What the wrapper would run. Both Open MPI and MPICH answer to -show. */
static struct tf_words ask_wrapper(char *const *command)
{
    struct tf_words question = tf_compiler_alone(command);
    tf_words_add(&question, "-show");
    int status;
    char *text = tf_capture(question.at, &status);
    struct tf_words answer = {0};
    if (text && status == 0)
        tf_words_split(&answer, text);
    free(text);
    tf_words_free(&question);
    return answer;
}

static struct tf_compiler identify_host(char *const *command)
{
    char real[PATH_MAX];
    const char *name = real_name(command[0], real);
    bool is_openmpi = strcmp(name, "opal_wrapper") == 0;
    struct tf_words shown = {0};
    if (is_openmpi || tf_starts_with(name, "mpi") || tf_starts_with(basename(command[0]), "mpi") ||
        tf_starts_with(name, "h5p"))
        shown = ask_wrapper(command);
    if (!shown.count)
        return (struct tf_compiler){.family = family_of(command[0]),
                                    .offloads = tf_starts_with(name, "hipcc")};

    char **inner = shown.at + (shown.count > 1 && tf_is_compiler_launcher(shown.at[0]));
    struct tf_invocation invocation = tf_invocation_read(inner + 1, false);
    struct tf_compiler compiler = {.family = family_of(inner[0]),
                                   .offloads = invocation.offloads || strstr(inner[0], "hipcc"),
                                   .mpi = is_openmpi ? TF_MPI_OPENMPI : invocation.mpi};
    tf_invocation_free(&invocation);
    if (!compiler.mpi)
        compiler.mpi = TF_MPI_SOME;
    tf_words_free(&shown);
    return compiler;
}

/* The last -ccbin counts, and nvcc takes arguments from the environment too. */
static struct tf_compiler identify_nvcc(char *const *command)
{
    struct tf_words words = {0};
    const char *fallback = getenv("NVCC_CCBIN");
    const char *before = getenv("NVCC_PREPEND_FLAGS");
    const char *after = getenv("NVCC_APPEND_FLAGS");
    tf_words_addf(&words, "-ccbin=%s", fallback && *fallback ? fallback : "g++");
    tf_words_split(&words, before ? before : "");
    while (*++command)
        tf_words_add(&words, *command);
    tf_words_split(&words, after ? after : "");
    struct tf_invocation invocation = tf_invocation_read(words.at, true);
    tf_words_free(&words);

    /* It may name a directory. */
    char host[PATH_MAX];
    if (!tf_find_program(invocation.host_compiler, host))
        snprintf(host, sizeof host, "%s/g++", invocation.host_compiler);
    tf_invocation_free(&invocation);
    struct tf_compiler compiler = identify_host((char *[]){host, NULL});
    memcpy(compiler.host, host, sizeof host);
    compiler.is_nvcc = true;
    return compiler;
}

struct tf_compiler tf_compiler_identify(char *const *command)
{
    return tf_is_nvcc(*command) ? identify_nvcc(command) : identify_host(command);
}
