#include "ctl/gather.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/words.h"
#include "control/protocol.h"
#include "flush/recover.h"
#include "image/format.h"
#include "recover/images.h"

#define NAP_NS 10000000U
#define LONGEST_NAP_NS 500000000U

struct census {
    uint64_t images;
    uint64_t progress; /* changes for as long as some rank writes */
};

static struct census take_census(const char *directory)
{
    struct census census = {0, 0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (!tf_starts_with(entry->d_name, "rank-"))
            continue;
        if (strstr(entry->d_name, TF_IMAGE_SUFFIX))
            census.images++;
        else if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0)
            census.progress += (uint64_t)status.st_blocks;
    }
    if (listing)
        closedir(listing);
    return census;
}

static void wait_for_images(const struct tf_gathering *gathering)
{
    struct census before = {0, 0};
    for (uint64_t waited = 0, nap = NAP_NS;; waited += nap) {
        struct census now = take_census(gathering->directory);
        if (now.images != before.images || now.progress != before.progress)
            waited = 0;
        if (now.images >= gathering->images || waited >= gathering->patience_ns)
            return;
        before = now;
        nap += nap < LONGEST_NAP_NS ? nap / 16 : 0;
        usleep((useconds_t)(nap / 1000));
    }
}

/* There is one link, so those who ask take turns, where the file system has locks. */
static void ask_and_wait(const struct tf_gathering *gathering)
{
    const char *slash = strrchr(gathering->directory, '/');
    char *path = tf_need(strndup(gathering->directory, (size_t)(slash - gathering->directory)));
    int output = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (output >= 0) {
        flock(output, LOCK_EX);
        unlinkat(output, TF_REQUEST_LINK, 0);
    }
    if (output >= 0 && symlinkat(slash + 1, output, TF_REQUEST_LINK) == 0) {
        wait_for_images(gathering);
        unlinkat(output, TF_REQUEST_LINK, 0);
    } else {
        tf_warn("cannot ask the other ranks through %s: %s", path, strerror(errno));
    }
    if (output >= 0)
        close(output);
    free(path);
}

static bool convert(const struct tf_gathering *gathering, const struct tf_found_images *images)
{
    uint32_t ranks = 1;
    for (size_t i = 0; i < images->count; i++) {
        const struct tf_found_image *image = &images->items[i];
        ranks = image->ranks > ranks ? image->ranks : ranks;
        ranks = image->rank >= ranks ? image->rank + 1 : ranks;
    }
    const char **paths = tf_need(calloc(ranks, sizeof *paths));
    for (size_t i = 0; i < images->count; i++)
        paths[images->items[i].rank] = images->items[i].path;
    if (images->count < gathering->images)
        tf_warn("only %zu of %" PRIu64 " ranks answered in time", images->count, gathering->images);
    bool converted = tf_recover_images(paths, ranks, gathering->directory, gathering->quiet);
    for (size_t i = 0; converted && i < images->count; i++)
        unlink(images->items[i].path);
    free(paths);
    return converted;
}

bool tf_gather(const struct tf_gathering *gathering)
{
    if (gathering->ask && strchr(gathering->directory, '/'))
        ask_and_wait(gathering);
    else
        wait_for_images(gathering);
    struct tf_found_images images;
    int error = tf_images_find(gathering->directory, &images);
    if (error || !images.count)
        tf_fail("no images in %s: %s", gathering->directory, strerror(error ? error : ENOENT));
    bool converted = !error && images.count && convert(gathering, &images);
    tf_images_free(&images);
    return converted;
}
