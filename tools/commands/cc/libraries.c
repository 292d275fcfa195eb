#include "commands/cc/libraries.h"

#include <fcntl.h>
#include <libelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/built.h"
#include "settings/text.h"

static bool search_in(const char *directories, const char *file, char path[PATH_MAX])
{
    while (directories && *directories) {
        int length = (int)strcspn(directories, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", length, directories, file) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
        directories += length + (directories[length] == ':');
    }
    return false;
}

bool tf_search_library(const struct tf_words *words, const char *file, char path[PATH_MAX])
{
    for (char **word = words->at; *word; word++)
        if (tf_starts_with(*word, "-L") && search_in((*word)[2] ? *word + 2 : word[1], file, path))
            return true;
    return search_in(getenv("LIBRARY_PATH"), file, path) ||
           search_in(TF_SYSTEM_LIBRARIES, file, path);
}

bool tf_search_archive(const struct tf_words *words, const char *name, char path[PATH_MAX])
{
    if (*name == ':')
        return tf_search_library(words, name + 1, path);
    char file[PATH_MAX + 1];
    snprintf(file, sizeof file, "lib%s.a", name);
    if (!tf_search_library(words, file, path))
        return false;
    snprintf(file, sizeof file, "%.*sso", (int)strlen(path) - 1, path);
    return access(file, F_OK) != 0;
}

bool tf_archive_defines(const char *path, const char *symbol)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *archive = elf_begin(file, ELF_C_READ, NULL);
    size_t count = 0;
    const Elf_Arsym *entry = elf_getarsym(archive, &count);
    while (entry && entry->as_name && strcmp(entry->as_name, symbol) != 0)
        entry++;
    bool defines = entry && entry->as_name;
    elf_end(archive);
    close(file);
    return defines;
}
