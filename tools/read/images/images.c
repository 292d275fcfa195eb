#include "read/images/images.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/command.h"
#include "flush/state/state.h"

static bool is_whole(const struct tf_header *header, const struct stat *file)
{
    return (uint64_t)file->st_size >=
           header->tables_size + (uint64_t)header->bins_used * header->bin_size;
}

/* Returns null, or why the file is of no use. */
static const char *read_header(struct tf_found_image *image, struct tf_found_images *images)
{
    struct tf_header header;
    struct stat status = {0};
    int fd = open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return strerror(errno);
    ssize_t size = fstat(fd, &status) == 0 ? pread(fd, &header, sizeof header, 0) : -1;
    const char *fault = size < 0 ? strerror(errno) : tf_header_fault(&header, (size_t)size);
    /* A process holds a lock on the file that it records into, or saves. */
    if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        images->being_saved += size >= 0 && (fault || !is_whole(&header, &status));
        status.st_mtime = time(NULL);
        fault = "its process is still running";
    }
    close(fd);
    images->bytes += (uint64_t)status.st_size;
    if (status.st_mtime > images->modified)
        images->modified = status.st_mtime;
    if (size < 0 || fault)
        return fault;
    image->job = header.job;
    image->rank = header.ranks ? header.rank : 0;
    image->ranks = header.ranks ? header.ranks : 1;
    image->size = (uint64_t)status.st_size;
    /* A whole image beats one that was cut off, and then the later end wins. */
    image->latest = (uint64_t)is_whole(&header, &status) << 63 | header.end_time >> 1;
    return NULL;
}

static int is_image(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcasecmp(suffix, TF_IMAGE_SUFFIX) == 0;
}

static int scan(const char *directory, const char *folder, struct tf_found_images *images)
{
    char *path = tf_format("%s%s", directory, folder);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_image, versionsort), error = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        struct tf_found_image image = {.path = tf_format("%s/%s", path, entries[i]->d_name)};
        const char *fault = read_header(&image, images);
        if (fault) {
            if (!images->quiet)
                tf_warn("cannot read %s: %s", image.path, fault);
            images->unreadable++;
            free(image.path);
        } else {
            *TF_APPEND(images->found) = image;
        }
        free(entries[i]);
    }
    free(entries);
    free(path);
    return error;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct tf_found_image *a = left, *b = right;
    TF_ORDER_BY(a->job, b->job);
    TF_ORDER_BY(a->rank, b->rank);
    TF_ORDER_BY(b->latest, a->latest);
    TF_ORDER_BY(b->size, a->size);
    return 0;
}

int tf_images_find(const char *directory, struct tf_found_images *images)
{
    int error = scan(directory, "", images);
    if (error)
        return error;
    error = scan(directory, "/images", images);
    tf_sort(images->found.at, images->found.count, sizeof *images->found.at, by_job_and_rank);
    return error == ENOENT || error == ENOTDIR ? 0 : error;
}

void tf_images_free(struct tf_found_images *images)
{
    TF_EACH (image, images->found)
        free(image->path);
    free(images->found.at);
}
