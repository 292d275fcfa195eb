#include "commands/cc/invocation.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/cc/libraries.h"
#include "common/memory.h"
#include "common/words.h"
#include "settings/text.h"
#include "settings/textfile.h"

#define MAX_RESPONSE_FILES 2000 /* as GCC; a file may name itself */

static const char takes_next_word[] =
    "-o -x -I -L -l -D -U -A -B -F -J -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem "
    "-iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -include-pch "
    "-Xlinker -Xassembler -Xpreprocessor -Xclang -Xflang -Xopenmp-target -mllvm -mmlir -target "
    "-arch -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -specs -module-dir -module -rpath "
    "-fintrinsic-modules-path -resource-dir -serialize-diagnostics --param --sysroot --output "
    "--config -Xarch_host -Xarch_device -Xcuda-ptxas -Xcuda-fatbinary -Xoffload-linker";
static const char takes_next_word_in_nvcc[] =
    "-ccbin --compiler-bindir -Xcompiler --compiler-options --linker-options -Xptxas -Xnvlink "
    "-Xfatbin -Xcudafe -Xarchive --x --output-file -odir --output-directory -include --pre-include "
    "-gencode --generate-code -code -std -rdc -cudart -Werror -t --threads --keep-dir -ldir";
static const char source_suffixes[] =
    ".c .i .cc .cp .cxx .cpp .CPP .c++ .C .ii .cppm .ixx .cu .cui .hip .hipi .m .mm .f .for .ftn "
    ".fpp .f77 .f90 .f95 .f03 .f08 .f18 .F .FOR .FTN .FPP .F77 .F90 .F95 .F03 .F08 .F18 .fi .fii";
static const char header_suffixes[] = ".h .hh .H .hp .hxx .hpp .HPP .h++ .tcc";

/* The file of arguments that `word` names, or null. `previous` is the word before it. */
static const char *response_file(const char *previous, const char *word, bool is_nvcc)
{
    if (!is_nvcc)
        return *word == '@' ? word + 1 : NULL;
    if (tf_starts_with(word, "--options-file=") || tf_starts_with(word, "-optf="))
        return strchr(word, '=') + 1;
    return tf_is_one_of(previous, "--options-file -optf") ? word : NULL;
}

/* Without recursion: a response file's words go back on the list of those still to be read. */
static struct tf_words expand(char *const *arguments, bool is_nvcc)
{
    struct tf_words words = {0};
    struct tf_words pending = {0};
    unsigned files = 0;
    const char *previous = "";
    while (pending.count || *arguments) {
        char *word = pending.count ? pending.at[--pending.count] : tf_copy_text(*arguments++);
        char *text = NULL;
        const char *file = response_file(previous, word, is_nvcc);
        if (file && files++ < MAX_RESPONSE_FILES)
            text = tf_text_load(file, (struct tf_error){0});
        struct tf_words inner = {0};
        if (text)
            tf_words_split(&inner, text);
        else
            tf_words_add(&words, word);
        previous = text ? "" : words.at[words.count - 1];
        for (size_t i = inner.count; i--;)
            tf_words_add(&pending, inner.at[i]);
        tf_words_free(&inner);
        free(text);
        free(word);
    }
    tf_words_free(&pending);
    return words;
}

static bool is_probe_path(const char *path)
{
    const char *name = basename(path);
    return strstr(path, "CMakeFiles/CMakeScratch/") || strstr(path, "CMakeFiles/CMakeTmp") ||
           (strstr(path, "CMakeFiles/") && tf_starts_with(name, "CompilerId")) ||
           tf_starts_with(name, "cmTC_") || strstr(path, "/meson-private/") ||
           strcmp(name, "meson-private") == 0;
}

/* Autoconf's, not a program that somebody happened to call so. */
static bool is_conftest(const char *path)
{
    return (strcmp(path, "conftest") == 0 || tf_starts_with(path, "conftest.")) &&
           access("confdefs.h", F_OK) == 0;
}

/* For -lNAME, looks where the linker will. */
static enum tf_mpi mpi_of_option(const struct tf_words *words, const char *name)
{
    char file[NAME_MAX];
    snprintf(file, sizeof file, *name == ':' ? "%s" : "lib%s.so", name + (*name == ':'));
    char path[PATH_MAX];
    enum tf_mpi mpi = tf_mpi_of_library(file);
    if (mpi == TF_MPI_SOME && tf_search_library(words, file, path) && tf_mpi_of_library(path))
        return tf_mpi_of_library(path);
    return mpi;
}

/* The static library, if any, in which a program that uses -finstrument-functions itself defines
 * the hooks. */
static char *find_archive_of_hooks(const struct tf_words *words)
{
    bool instruments = false;
    for (char **word = words->at; *word; word++)
        instruments |= tf_starts_with(*word, "-finstrument-function");
    for (char **word = words->at; instruments && *word; word++) {
        char found[PATH_MAX];
        const char *path = fnmatch("*.a", *word, 0) == 0 ? *word : NULL;
        const char *name = !tf_starts_with(*word, "-l") ? NULL : (*word)[2] ? *word + 2 : word[1];
        if (name && tf_search_archive(words, name, found))
            path = found;
        if (path && tf_archive_defines(path, "__cyg_profile_func_enter"))
            return tf_copy_text(path);
    }
    return NULL;
}

struct argument_reading {
    struct tf_invocation invocation;
    bool is_nvcc;
    const char *language; /* from -x, or null */
    bool has_link_input;
    bool stops_before_code;
    bool stops_before_link;
};

static void note_mpi(struct tf_invocation *invocation, enum tf_mpi mpi, const char *flag,
                     const char *name)
{
    if (!mpi)
        return;
    if (invocation->mpi == TF_MPI_UNKNOWN || invocation->mpi == TF_MPI_SOME)
        invocation->mpi = mpi;
    invocation->has_static_mpi |= fnmatch("*.a", name, 0) == 0;
    tf_words_addf(&invocation->mpi_libraries, "%s%s", flag, name);
}

static void read_input(struct argument_reading *reading, const char *path)
{
    const char *language = reading->language;
    const char *suffix = strrchr(path, '.');
    bool header = language ? strstr(language, "header") != NULL
                           : suffix && tf_is_one_of(suffix, header_suffixes);
    bool source = language ? !tf_starts_with(language, "assembler") && strcmp(language, "ir") != 0
                           : suffix && tf_is_one_of(suffix, source_suffixes);
    reading->invocation.has_source |= header || source;
    reading->invocation.offloads |=
        language ? tf_starts_with(language, "cuda") || tf_starts_with(language, "hip")
                 : suffix && tf_is_one_of(suffix, ".cu .cui .hip .hipi");
    reading->invocation.preprocesses_apart |=
        language ? strstr(language, "cpp-output") != NULL
                 : suffix && tf_is_one_of(suffix, ".i .ii .cui .hipi");
    reading->has_link_input |= !header;
    reading->invocation.is_probe |= is_probe_path(path) || is_conftest(path);
    note_mpi(&reading->invocation, tf_mpi_of_library(path), "", path);
}

/* False if the option has nothing to do with offloading. */
static bool read_offload_option(struct tf_invocation *invocation, const char *option)
{
    if (tf_starts_with(option, "-fopenmp-targets=")) {
        char *copy = tf_copy_text(strchr(option, '=') + 1);
        for (char *rest = copy, *target; (target = strsep(&rest, ","));)
            if (*target)
                tf_words_add(&invocation->openmp_targets, target);
        free(copy);
        return invocation->offloads = true;
    }
    if (tf_starts_with(option, "--offload-") || tf_starts_with(option, "-fsycl"))
        return invocation->offloads = true;
    if (tf_starts_with(option, "-save-temps") || tf_starts_with(option, "--save-temps") ||
        strcmp(option, "-no-integrated-cpp") == 0)
        return invocation->preprocesses_apart = true;
    if (tf_is_one_of(option, "-fopenmp -fopenacc"))
        return invocation->may_offload = true;
    return false;
}

/* False if the option means to nvcc what it means to others. */
static bool read_nvcc_option(struct argument_reading *reading, const char *option,
                             const char *value)
{
    if (tf_starts_with(option, "-ccbin") || tf_starts_with(option, "--compiler-bindir")) {
        const char *equals = strchr(option, '=');
        free(reading->invocation.host_compiler);
        reading->invocation.host_compiler = tf_copy_text(equals ? equals + 1 : value);
        return true;
    }
    /* The first few give no code for the host. */
    if (tf_is_one_of(option, "-ptx --ptx -cubin --cubin -fatbin --fatbin -optix-ir --optix-ir "
                             "-ltoir --ltoir -cuda --cuda --generate-dependencies "
                             "--generate-nonsystem-dependencies -V"))
        return reading->stops_before_code = true;
    if (tf_is_one_of(option, "-dc --device-c -dw --device-w -dlink --device-link -lib --lib "
                             "--relocatable-link"))
        return reading->stops_before_link = true;
    return tf_is_one_of(option, "-link -lineinfo -lto -ldir");
}

static void read_option(struct argument_reading *reading, const struct tf_words *words,
                        const char *option, const char *value)
{
    struct tf_invocation *invocation = &reading->invocation;
    if (read_offload_option(invocation, option) ||
        (reading->is_nvcc && read_nvcc_option(reading, option, value)))
        return;
    if (tf_is_one_of(option, "-E -M -MM -fsyntax-only --analyze --preprocess --version --help "
                             "-dumpversion -dumpfullversion -dumpmachine -dumpspecs -show") ||
        tf_starts_with(option, "-print-") || tf_starts_with(option, "--print-") ||
        strstr(option, "-showme")) {
        reading->stops_before_code = true;
    } else if (tf_is_one_of(option, "-c -S -r -Wl,-r --compile --precompile -emit-ast")) {
        reading->stops_before_link = true;
    } else if (tf_is_one_of(option, "-static --static -static-pie")) {
        invocation->is_static = true;
    } else if (tf_starts_with(option, "-fxray-") || tf_starts_with(option, "-fno-xray-")) {
        invocation->asks_for_xray = true;
        invocation->sets_threshold |= tf_starts_with(option, "-fxray-instruction-threshold");
    } else if (tf_starts_with(option, "-x")) {
        reading->language = strcmp(value, "none") == 0 ? NULL : value;
    } else if (tf_starts_with(option, "-l")) {
        note_mpi(invocation, mpi_of_option(words, value), "-l", value);
    } else if (tf_starts_with(option, "-Wl,")) {
        char *copy = tf_copy_text(option);
        for (char *rest = copy, *part; (part = strsep(&rest, ","));) {
            if (tf_starts_with(part, "-l"))
                note_mpi(invocation, mpi_of_option(words, part + 2), "", part);
            else if (*part != '-' && access(part, F_OK) == 0)
                note_mpi(invocation, tf_mpi_of_library(part), "", part);
            reading->has_link_input |= *part != '-' && fnmatch("*.[ao]", part, 0) == 0;
        }
        free(copy);
    }
}

static bool has_next_word(const char *option, bool is_nvcc)
{
    return tf_is_one_of(option, takes_next_word) || tf_starts_with(option, "-Xopenmp-target=") ||
           (is_nvcc && tf_is_one_of(option, takes_next_word_in_nvcc));
}

struct tf_invocation tf_invocation_read(char *const *arguments, bool is_nvcc)
{
    struct tf_words words = expand(arguments, is_nvcc);
    struct argument_reading reading = {.is_nvcc = is_nvcc};
    bool names_library = false;
    bool names_output = false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.at[i];
        names_library |= tf_starts_with(word, "-l");
        names_output |= tf_starts_with(word, "-o");
        if (*word != '-' || !word[1])
            read_input(&reading, word);
        else if (has_next_word(word, is_nvcc) && i + 1 < words.count)
            read_option(&reading, &words, word, words.at[++i]);
        else
            read_option(&reading, &words, word, word + 2);
    }
    if (words.count)
        reading.invocation.archive_of_hooks = find_archive_of_hooks(&words);
    tf_words_free(&words);

    /* A program may come from libraries alone; "cc -lm -Wl,--version" is only a question. */
    reading.has_link_input |= names_library && names_output;
    char directory[PATH_MAX];
    struct tf_invocation invocation = reading.invocation;
    invocation.is_probe |= getcwd(directory, sizeof directory) && is_probe_path(directory);
    invocation.compiles = invocation.has_source && !reading.stops_before_code;
    invocation.links =
        reading.has_link_input && !reading.stops_before_code && !reading.stops_before_link;
    return invocation;
}

void tf_invocation_free(struct tf_invocation *invocation)
{
    tf_words_free(&invocation->mpi_libraries);
    tf_words_free(&invocation->openmp_targets);
    free(invocation->host_compiler);
    free(invocation->archive_of_hooks);
}
