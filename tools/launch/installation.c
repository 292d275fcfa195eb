#include "launch/installation.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/command.h"
#include "launch/built.h"
#include "settings/text.h"

static struct {
    char libraries[PATH_MAX];
    struct tf_words includes;
} installation;

static void resolve(const char *base, const char *relative, char path[PATH_MAX])
{
    char joined[PATH_MAX];
    if (snprintf(joined, sizeof joined, "%s/%s", base, relative) >= PATH_MAX)
        exit(tf_fail("the path of tracefit is too long"));
    if (!realpath(joined, path))
        memcpy(path, joined, sizeof joined);
}

static void find_installation(void)
{
    if (*installation.libraries)
        return;
    char tool[PATH_MAX];
    if (!realpath("/proc/self/exe", tool))
        exit(tf_fail("cannot find the tracefit tool itself: /proc/self/exe is unreadable"));
    const char *home = dirname(tool);

    /* Only a build tree has this file. It names the directories with headers, one a line. */
    char path[PATH_MAX];
    resolve(home, "launch/includes.txt", path);
    FILE *list = fopen(path, "re");
    resolve(home, list ? "../lib" : TF_BIN_TO_LIB, installation.libraries);
    if (!list) {
        resolve(home, TF_BIN_TO_INCLUDE, path);
        tf_words_add(&installation.includes, path);
        return;
    }
    while (fgets(path, sizeof path, list))
        tf_words_addf(&installation.includes, "%.*s", (int)strcspn(path, "\n"), path);
    fclose(list);
}

const char *tf_library_directory(void)
{
    find_installation();
    return installation.libraries;
}

const struct tf_words *tf_include_directories(void)
{
    find_installation();
    return &installation.includes;
}

bool tf_libraries_are_system(void)
{
    const char *directory = tf_library_directory();
    return tf_is_one_of(directory, "/usr/lib /usr/lib64") ||
           (tf_starts_with(directory, "/usr/lib/") && strstr(directory, "-linux-") &&
            !strchr(directory + strlen("/usr/lib/"), '/'));
}

bool tf_find_library(const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s", tf_library_directory(), name) < PATH_MAX &&
           access(path, R_OK) == 0;
}
