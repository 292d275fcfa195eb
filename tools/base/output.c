#include "base/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/memory.h"

bool tf_output_is_free(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0 ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    tf_fail("%s exists; choose another name, or replace it with --force", path);
    return false;
}

bool tf_output_open(struct tf_output *output, const char *path, bool replace)
{
    struct stat status;
    if (!replace && !tf_output_is_free(path))
        return false;
    *output = (struct tf_output){.path = tf_copy_text(path)};
    if (strcmp(path, "-") == 0) {
        output->file = stdout;
    } else if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->file = fopen(path, "w");
    } else {
        output->draft = tf_format("%s.%d.incomplete", path, getpid());
        output->file = fopen(output->draft, "wx");
    }
    if (output->file)
        return true;
    tf_fail("cannot write %s: %s", path, strerror(errno));
    free(output->draft);
    free(output->path);
    return false;
}

bool tf_output_close(struct tf_output *output, bool keep)
{
    bool good = fflush(output->file) == 0 && !ferror(output->file);
    if (output->file != stdout)
        good &= fclose(output->file) == 0;
    if (good && keep && output->draft)
        good = rename(output->draft, output->path) == 0;
    if (!good && keep)
        tf_fail("cannot write %s: %s", output->path, strerror(errno));
    if (!(good && keep) && output->draft)
        unlink(output->draft);
    free(output->draft);
    free(output->path);
    return good && keep;
}
