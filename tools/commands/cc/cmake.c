#include "commands/cc/cmake.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/command.h"

#define SCRIPT_SIZE (PATH_MAX + 64)

/* The language whose compiler CMake is identifying in the working directory, or "". */
static const char *language_being_identified(char directory[PATH_MAX])
{
    if (!getcwd(directory, PATH_MAX) || fnmatch("*/CMakeFiles/*/CompilerId*", directory, 0) != 0)
        return "";
    return strstr(directory, "/CompilerId") + strlen("/CompilerId");
}

static void put_word(FILE *script, const char *word)
{
    fputc(' ', script);
    tf_put_shell_word(script, word);
}

/* The script runs tracefit with the words before `end`, and then `compiler`. */
static bool write_script(const char *path, char *const *words, char *const *end,
                         const char *compiler)
{
    FILE *script = fopen(path, "we");
    if (script) {
        fputs("#!/bin/sh\nexec", script);
        put_word(script, program_invocation_name);
        while (words < end)
            put_word(script, *words++);
        put_word(script, compiler);
        fputs(" \"$@\"\n", script);
    }
    if (script && fclose(script) == 0 && chmod(path, 0755) == 0)
        return true;
    tf_warn("cannot write %s: %s", path, strerror(errno));
    return false;
}

bool tf_cmake_leave_scripts(char *const *arguments, char *const *name,
                            const struct tf_compiler *compiler, struct tf_words *line)
{
    char directory[PATH_MAX];
    char path[SCRIPT_SIZE];
    const char *language = language_being_identified(directory);
    if (!tf_is_one_of(language, compiler->is_nvcc ? "CUDA" : "C CXX"))
        return true;
    snprintf(path, sizeof path, "../../%.4s-by-tracefit", language);
    if (!write_script(path, arguments, name, *name))
        return false;
    if (!*compiler->host)
        return true;
    /* CMake will link CUDA with the program that nvcc links with now. */
    snprintf(path, sizeof path, "%s/link-by-tracefit", dirname(dirname(directory)));
    tf_words_addf(line, "-ccbin=%s", path);
    return write_script(path, arguments, name, compiler->host);
}

/* Adds the script of the build tree that we are in, if it has one. */
static bool add_script(struct tf_words *words, const char *language)
{
    char directory[PATH_MAX];
    char path[SCRIPT_SIZE];
    for (char *at = getcwd(directory, sizeof directory); at; at = at[1] ? dirname(at) : NULL) {
        struct stat status;
        snprintf(path, sizeof path, "%s/CMakeFiles/%s-by-tracefit", at, language);
        /* Another user may write to a directory above the build tree, such as /tmp. */
        if (lstat(path, &status) == 0 && status.st_uid == geteuid()) {
            tf_words_add(words, path);
            return true;
        }
    }
    return false;
}

static bool has_word(char *const *words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

struct tf_words tf_cmake_intended_command(char *const *arguments)
{
    struct tf_words words = {0};
    if (!*arguments || **arguments != '-')
        return words;
    char directory[PATH_MAX];
    const char *language = language_being_identified(directory);
    const char *variable = getenv("CUDACXX");
    if (strcmp(language, "CUDA") == 0 || has_word(arguments, "__cmake_determine_cuda")) {
        /* These questions come before the script is there. */
        if (variable && strstr(variable, " cc "))
            tf_words_split(&words, variable);
    } else if (has_word(arguments, "-forward-unknown-to-host-compiler")) {
        add_script(&words, "CUDA");
    } else if (has_word(arguments, "cuda") || has_word(arguments, "hip")) {
        tf_warn("CMake has dropped the words after tracefit; for clang's CUDA and HIP, name the "
                "plain compiler and link the target with tracefit::functions");
    } else if ((*language || has_word(arguments, "-o")) && !add_script(&words, "C")) {
        add_script(&words, "CXX");
    }
    while (words.count && *arguments)
        tf_words_add(&words, *arguments++);
    return words;
}
