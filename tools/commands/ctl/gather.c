#include "commands/ctl/gather.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/command.h"
#include "common/memory.h"
#include "common/progress.h"
#include "image/format.h"
#include "monitor/control/protocol.h"
#include "recovery/recovery.h"
#include "settings/text.h"

#define FIRST_DELAY_NS 10000000U
#define LONGEST_DELAY_NS 500000000U

struct progress {
    uint64_t images;
    uint64_t blocks; /* on disk, of the images that are still being written */
    bool last_call;
};

static struct progress read_progress(const char *directory)
{
    struct progress progress = {0};
    DIR *listing = opendir(directory);
    int file = listing ? dirfd(listing) : -1;
    for (const struct dirent *entry; file >= 0 && (entry = readdir(listing));) {
        struct stat status;
        progress.last_call |= strcmp(entry->d_name, TF_SNAPSHOT_LAST_CALL) == 0;
        if (!tf_starts_with(entry->d_name, "rank-"))
            continue;
        if (strstr(entry->d_name, TF_IMAGE_SUFFIX))
            progress.images++;
        else if (fstatat(file, entry->d_name, &status, 0) == 0)
            progress.blocks += (uint64_t)status.st_blocks;
    }
    if (listing)
        closedir(listing);
    return progress;
}

static void wait_for_images(const struct tf_gathering *gathering)
{
    struct progress before = {0};
    for (uint64_t waited = 0, delay = FIRST_DELAY_NS;; waited += delay) {
        struct progress now = read_progress(gathering->directory);
        if (now.images != before.images || now.blocks != before.blocks ||
            now.last_call != before.last_call)
            waited = 0;
        if (now.images >= gathering->images || waited >= gathering->timeout_ns ||
            (now.last_call && waited >= TF_LAST_CALL_TIMEOUT_S * UINT64_C(1000000000)))
            return;
        before = now;
        delay += delay < LONGEST_DELAY_NS ? delay / 16 : 0;
        usleep((useconds_t)(delay / 1000));
    }
}

/* The other ranks watch for one symbolic link in the output directory. So commands that ask take
 * turns, where the file system has locks. */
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

bool tf_gather(const struct tf_gathering *gathering)
{
    tf_progress_start("waiting for the ranks' images", 0);
    if (gathering->ask && strchr(gathering->directory, '/'))
        ask_and_wait(gathering);
    else
        wait_for_images(gathering);
    tf_progress_end();
    struct tf_recovery recovery = {.directories = &gathering->directory,
                                   .directory_count = 1,
                                   .quiet = gathering->quiet,
                                   .remove_images = true};
    bool converted = tf_recover(&recovery) == TF_EXIT_OK;
    char *mark = tf_format("%s/" TF_SNAPSHOT_LAST_CALL, gathering->directory);
    unlink(mark);
    free(mark);
    return converted;
}
