#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/command.h"
#include "common/memory.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool tf_find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    const char *search = getenv("PATH");
    for (search = search ? search : "/bin:/usr/bin";; search++) {
        int length = (int)strcspn(search, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, search, length ? "" : ".", name) <
                PATH_MAX &&
            is_program(path))
            return true;
        search += length;
        if (!*search)
            return false;
    }
}

static char *read_to_end(int file)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = tf_need(open_memstream(&text, &size));
    char block[4096];
    for (ssize_t got; (got = read(file, block, sizeof block)) > 0;)
        fwrite(block, 1, (size_t)got, stream);
    fclose(stream);
    return text;
}

char *tf_capture(char *const *command, int *status)
{
    int ends[2];
    *status = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char *text = failure ? NULL : read_to_end(ends[0]);
    close(ends[0]);
    if (!failure)
        waitpid(child, status, 0);
    return text;
}

int tf_exec(char *const *command)
{
    fflush(NULL);
    execvp(command[0], command);
    int failure = errno;
    if (failure == ENOENT && !strchr(command[0], '/') && is_program(command[0]))
        tf_warn("cannot run %s: it is not in PATH; did you mean ./%s?", command[0], command[0]);
    else
        tf_warn("cannot run %s: %s", command[0], strerror(failure));
    return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
