#include "base/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/memory.h"
#include "base/words.h"
#include "settings/text.h"

/* That of the one output that is open, for when the tool gives up midway. */
static char *volatile draft;

__attribute__((destructor)) static void remove_draft(void)
{
    char *name = draft;
    if (name)
        unlink(name);
    draft = NULL;
    free(name);
}

static void die_without_draft(int number)
{
    if (draft)
        unlink(draft);
    raise(number);
}

/* A signal that was ignored, as under nohup, stays so. */
static void remove_draft_on_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGXFSZ};
    const struct sigaction action = {.sa_handler = die_without_draft,
                                     .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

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
        char *name = tf_format("%s.%d.incomplete", output->path, getpid());
        remove_draft_on_signals();
        if ((output->file = fopen(name, "wx")))
            draft = name;
        else
            free(name);
    }
    if (output->file)
        return true;
    tf_fail("cannot write %s: %s", path, strerror(errno));
    free(output->path);
    return false;
}

bool tf_output_close(struct tf_output *output, bool keep)
{
    bool good = fflush(output->file) == 0 && !ferror(output->file);
    if (output->file != stdout)
        good &= fclose(output->file) == 0;
    /* Another may have taken the name meanwhile. */
    if (good && keep && draft && (keep = tf_output_check(output->path, output->replace)))
        good = rename(draft, output->path) == 0;
    if (!good && keep)
        tf_fail("cannot write %s: %s", output->path, strerror(errno));
    remove_draft();
    free(output->path);
    return good && keep;
}
