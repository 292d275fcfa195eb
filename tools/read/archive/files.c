#include "read/archive/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/command.h"
#include "common/memory.h"
#include "image/format.h"

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

static char *find_anchor_in(const char *directory)
{
    char *anchor = tf_format("%s/traces.otf2", directory);
    if (access(anchor, F_OK) == 0)
        return anchor;
    DIR *listing = opendir(directory);
    if (!listing) {
        tf_fail("cannot read %s: %s", directory, strerror(errno));
        free(anchor);
        return NULL;
    }
    unsigned anchors = 0, images = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        images += ends_with(entry->d_name, TF_IMAGE_SUFFIX);
        if (ends_with(entry->d_name, ".otf2")) {
            anchors++;
            free(anchor);
            anchor = tf_format("%s/%s", directory, entry->d_name);
        }
    }
    closedir(listing);
    if (anchors == 1)
        return anchor;
    if (anchors)
        tf_fail("%s holds several .otf2 files; name one", directory);
    else if (images)
        tf_fail("%s holds images but no trace yet; run 'tracefit recover %s'", directory,
                directory);
    else
        tf_fail("%s holds no trace: there is no .otf2 file in it", directory);
    free(anchor);
    return NULL;
}

char *tf_find_anchor(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        tf_fail("cannot read %s: %s", path, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        return find_anchor_in(path);
    else if (S_ISREG(status.st_mode) && ends_with(path, ".otf2"))
        return tf_copy_text(path);
    else
        tf_fail("%s is neither a trace directory nor an .otf2 file", path);
    return NULL;
}

char *tf_beside_anchor(const char *anchor, const char *rest)
{
    return tf_format("%.*s%s", (int)(strlen(anchor) - strlen(".otf2")), anchor, rest);
}

bool tf_has_file(const char *directory, const char *name)
{
    char *path = tf_format("%s/%s", directory, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

uint64_t tf_file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

const char *tf_file_fault(const char *path)
{
    /* OTF2's records for the end of the file and of its last chunk. */
    static const uint8_t whole[] = {2, 1};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return strerror(errno);
    uint8_t end[sizeof whole];
    bool is_whole = lseek(file, -(off_t)sizeof end, SEEK_END) >= 0 &&
                    read(file, end, sizeof end) == sizeof end &&
                    memcmp(end, whole, sizeof end) == 0;
    close(file);
    return is_whole ? NULL : "it is cut short";
}

bool tf_archive_files_are_whole(const char *directory)
{
    char *path = tf_format("%s/traces.def", directory), *folder = tf_format("%s/traces", directory);
    DIR *listing = opendir(folder);
    bool whole = listing && !tf_file_fault(path);
    for (const struct dirent *entry; whole && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!ends_with(name, ".evt") && !ends_with(name, ".def"))
            continue;
        /* A location has both files, so each vouches for the other. */
        free(path);
        path = tf_format("%s/%.*s%s", folder, (int)(strlen(name) - strlen(".evt")), name,
                         ends_with(name, ".evt") ? ".def" : ".evt");
        whole = !tf_file_fault(path);
    }
    if (listing)
        closedir(listing);
    free(folder);
    free(path);
    return whole;
}
