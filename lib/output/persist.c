#include "output/persist.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "image/format.h"
#include "output/directory.h"

#define MAX_SUFFIX 1000U

static char path[PATH_MAX + NAME_MAX];

int tf_persist_create(const char *directory)
{
    char absolute[PATH_MAX], host[64] = "";
    snprintf(path, sizeof path, "%s/", directory);
    tf_make_parents(path);
    gethostname(host, sizeof host - 1);
    int file = -1;
    /* Process ids repeat: after exec, after a reboot, and in every container. */
    for (unsigned number = 1; number <= MAX_SUFFIX && realpath(directory, absolute); number++) {
        char suffix[16] = "";
        if (number > 1)
            snprintf(suffix, sizeof suffix, "-%u", number);
        snprintf(path, sizeof path, "%s/%.100s-%s-%d%s" TF_IMAGE_SUFFIX, absolute,
                 program_invocation_short_name, host, (int)getpid(), suffix);
        file = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (file >= 0 || errno != EEXIST)
            break;
    }
    if (file < 0)
        path[0] = '\0';
    else
        flock(file, LOCK_EX | LOCK_NB);
    return file;
}

void tf_persist_remove(void)
{
    if (path[0])
        unlink(path);
    path[0] = '\0';
}
