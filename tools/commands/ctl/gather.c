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
#include "image/format.h"
#include "monitor/control/protocol.h"
#include "recovery/recovery.h"
#include "settings/text.h"

#define NAP_NS 10000000U
#define LONGEST_NAP_NS 500000000U

struct census {
    uint64_t images;
    uint64_t progress; /* changes for as long as some rank writes */
    bool last_call;
};

static struct census take_census(const char *directory)
{
    struct census census = {0};
    DIR *listing = opendir(directory);
    int file = listing ? dirfd(listing) : -1;
    for (const struct dirent *entry; file >= 0 && (entry = readdir(listing));) {
        struct stat status;
        census.last_call |= strcmp(entry->d_name, TF_SNAPSHOT_LAST_CALL) == 0;
        if (!tf_starts_with(entry->d_name, "rank-"))
            continue;
        if (strstr(entry->d_name, TF_IMAGE_SUFFIX))
            census.images++;
        else if (fstatat(file, entry->d_name, &status, 0) == 0)
            census.progress += (uint64_t)status.st_blocks;
    }
    if (listing)
        closedir(listing);
    return census;
}

static void wait_for_images(const struct tf_gathering *gathering)
{
    struct census before = {0};
    for (uint64_t waited = 0, nap = NAP_NS;; waited += nap) {
        struct census now = take_census(gathering->directory);
        if (now.images != before.images || now.progress != before.progress ||
            now.last_call != before.last_call)
            waited = 0;
        if (now.images >= gathering->images || waited >= gathering->timeout_ns ||
            (now.last_call && waited >= TF_LAST_CALL_TIMEOUT_S * UINT64_C(1000000000)))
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

bool tf_gather(const struct tf_gathering *gathering)
{
    if (gathering->ask && strchr(gathering->directory, '/'))
        ask_and_wait(gathering);
    else
        wait_for_images(gathering);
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
