#include "common/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cleanup.h"
#include "common/command.h"
#include "common/memory.h"
#include "common/progress.h"
#include "common/words.h"
#include "settings/text.h"

/* The shell has opened it, and has emptied it if the user asked for that. */
static bool is_descriptor(const char *path)
{
    return tf_is_one_of(path, "- /dev/stdout /dev/stderr") || tf_starts_with(path, "/dev/fd/") ||
           tf_starts_with(path, "/proc/self/fd/");
}

bool tf_output_check(const char *path, bool replace)
{
    struct stat status;
    if (is_descriptor(path) || stat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return !tf_fail("%s is a directory; name a file", path);
    return replace || !S_ISREG(status.st_mode) || status.st_size == 0 ||
           !tf_fail("%s exists; choose another name, or replace it with --force", path);
}

bool tf_output_open(struct tf_output *output, const char *path, bool replace)
{
    if (!tf_output_check(path, replace))
        return false;
    /* A link stays, and the file that it leads to is replaced. */
    char *target = is_descriptor(path) ? NULL : realpath(path, NULL);
    *output = (struct tf_output){.path = target ? target : tf_copy_text(path), .replace = replace};
    struct stat status;
    if (strcmp(path, "-") == 0) {
        output->file = stdout;
    } else if (lstat(output->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->file = fopen(path, "a");
    } else {
        output->temporary = tf_format("%s.%d.incomplete", output->path, getpid());
        if ((output->file = fopen(output->temporary, "wx")))
            tf_cleanup_add(output->temporary);
    }
    if (output->file) {
        /* On a terminal the output shows its own progress, and the line would garble it. */
        tf_progress_start(isatty(fileno(output->file)) ? NULL : "writing", 0);
        return true;
    }
    tf_fail("cannot write %s: %s", path, strerror(errno));
    free(output->temporary);
    free(output->path);
    return false;
}

bool tf_output_close(struct tf_output *output, bool keep)
{
    bool good = fflush(output->file) == 0 && !ferror(output->file);
    if (output->file != stdout)
        good &= fclose(output->file) == 0;
    tf_progress_end();
    /* Another may have taken the name meanwhile. */
    if (good && keep && output->temporary &&
        (keep = tf_output_check(output->path, output->replace)))
        good = rename(output->temporary, output->path) == 0;
    if (!good && keep)
        tf_fail("cannot write %s: %s", output->path, strerror(errno));
    tf_cleanup_run();
    free(output->temporary);
    free(output->path);
    return good && keep;
}
