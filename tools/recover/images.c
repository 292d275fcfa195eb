#include "recover/images.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flush/state.h"

/* Returns null, or why the file is of no use. */
static const char *read_header(struct tf_found_image *image)
{
    struct tf_header header;
    struct stat status = {0};
    int fd = open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return strerror(errno);
    ssize_t size = fstat(fd, &status) == 0 ? pread(fd, &header, sizeof header, 0) : -1;
    const char *fault = size < 0 ? strerror(errno) : tf_header_fault(&header, (size_t)size);
    /* A process holds a lock on the file that it records into. */
    if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fault = "its process is still running";
    close(fd);
    if (size < 0 || fault)
        return fault;
    image->job = header.job;
    image->rank = header.ranks ? header.rank : 0;
    image->ranks = header.ranks ? header.ranks : 1;
    image->size = (uint64_t)status.st_size;
    /* A whole image beats one that was cut off, and then the later end wins. */
    bool whole = image->size >= header.tables_size + (uint64_t)header.bins_used * header.bin_size;
    image->latest = (uint64_t)whole << 63 | header.end_time >> 1;
    return NULL;
}

static int is_image(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcasecmp(suffix, TF_IMAGE_SUFFIX) == 0;
}

static int scan(const char *directory, const char *folder, struct tf_found_images *images)
{
    char *path;
    struct dirent **entries;
    if (asprintf(&path, "%s%s", directory, folder) < 0)
        return ENOMEM;
    int count = scandir(path, &entries, is_image, versionsort), error = count < 0 ? errno : 0;
    if (count < 0) {
        free(path);
        return error;
    }
    struct tf_found_image *items =
        reallocarray(images->items, images->count + (size_t)count + 1, sizeof *items);
    if (items)
        images->items = items;
    for (int i = 0; i < count; i++) {
        struct tf_found_image image = {0};
        const char *fault;
        if (!items || asprintf(&image.path, "%s/%s", path, entries[i]->d_name) < 0) {
            error = ENOMEM;
        } else if ((fault = read_header(&image))) {
            tf_flush_say("cannot read %s: %s", image.path, fault);
            images->unreadable++;
            free(image.path);
        } else {
            items[images->count++] = image;
        }
        free(entries[i]);
    }
    free(entries);
    free(path);
    return error;
}

static int by_job_and_rank(const void *a, const void *b)
{
    const struct tf_found_image *x = a, *y = b;
    if (x->job != y->job)
        return x->job < y->job ? -1 : 1;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    if (x->latest != y->latest)
        return x->latest > y->latest ? -1 : 1;
    return (x->size < y->size) - (x->size > y->size);
}

int tf_images_find(const char *directory, struct tf_found_images *images)
{
    int error = scan(directory, "", images);
    if (error)
        return error;
    error = scan(directory, "/images", images);
    if (images->count)
        qsort(images->items, images->count, sizeof *images->items, by_job_and_rank);
    return error == ENOENT || error == ENOTDIR ? 0 : error;
}

void tf_images_free(struct tf_found_images *images)
{
    for (size_t i = 0; i < images->count; i++)
        free(images->items[i].path);
    free(images->items);
}
