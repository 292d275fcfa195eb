#include "flush/state/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order in which they are moved into place. Readers take the last two for a whole trace. */
static const char *const files[] = {
    TF_ARCHIVE_NAME,   TF_ARCHIVE_NAME ".def", TF_ARCHIVE_NAME ".marker", TF_FILTER_FILE,
    TF_GCC_FLAGS_FILE, TF_PROFILE_FILE,        TF_ARCHIVE_NAME ".otf2",   TF_SUMMARY_FILE,
};
#define FILE_COUNT (sizeof files / sizeof *files)

static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

bool tf_staging_path(struct tf_flush *flush, const char *name, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/incomplete/%s", flush->request->directory, name) < PATH_MAX)
        return true;
    tf_flush_fail(flush, "%s", strerror(ENAMETOOLONG));
    return false;
}

FILE *tf_staging_open(struct tf_flush *flush, const char *name)
{
    char path[PATH_MAX];
    FILE *file = tf_staging_path(flush, name, path) ? fopen(path, "we") : NULL;
    if (!file)
        tf_flush_fail(flush, "%m");
    return file;
}

void tf_staging_close(struct tf_flush *flush, FILE *file)
{
    if (file && (ferror(file) | fclose(file)))
        tf_flush_fail(flush, "%m");
}

static void remove_location_files(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *suffix = entry->d_name + strspn(entry->d_name, "0123456789");
        if (strcmp(suffix, ".evt") == 0 || strcmp(suffix, ".def") == 0)
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(folder);
    rmdir(path);
}

void tf_remove_trace(const char *directory)
{
    char path[PATH_MAX];
    for (size_t i = FILE_COUNT; --i;)
        if (join(path, directory, files[i]))
            unlink(path);
    if (join(path, directory, TF_ARCHIVE_NAME))
        remove_location_files(path);
}

void tf_staging_remove(struct tf_flush *flush)
{
    char path[PATH_MAX];
    if (flush->tree.rank == 0 && tf_staging_path(flush, "", path)) {
        tf_remove_trace(path);
        rmdir(path);
    }
}

static bool has_file(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return join(path, directory, name) && access(path, F_OK) == 0;
}

void tf_staging_create(struct tf_flush *flush)
{
    const char *directory = flush->request->directory;
    char path[PATH_MAX];
    if (flush->tree.rank != 0 || !tf_staging_path(flush, "", path))
        return;
    /* A summary that was never moved shows that what is in place is from a flush that died. */
    if (has_file(path, TF_SUMMARY_FILE) && !has_file(directory, TF_SUMMARY_FILE))
        tf_remove_trace(directory);
    for (size_t i = FILE_COUNT; i--;) {
        if (has_file(directory, files[i])) {
            tf_flush_fail(flush, "it holds %s already", files[i]);
            return;
        }
    }
    tf_staging_remove(flush);
    if (mkdir(path, 0777) != 0)
        tf_flush_fail(flush, "%m");
}

void tf_staging_commit(struct tf_flush *flush)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (flush->tree.rank != 0)
        return;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        if (strcmp(files[i], TF_GCC_FLAGS_FILE) == 0 && !(flush->job.hooks & TF_HOOKS_OF_GCC))
            continue;
        if (!tf_staging_path(flush, files[i], from) ||
            !join(to, flush->request->directory, files[i]) || rename(from, to) != 0) {
            tf_flush_fail(flush, "%m");
            tf_remove_trace(flush->request->directory);
            return;
        }
    }
    tf_staging_remove(flush);
}
