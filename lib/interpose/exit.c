/* Interposes the calls that end a program without exit's handlers: _exit, daemon and the exec
 * family. They may be made in a signal handler, so they leave an image and no trace. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/next.h"
#include "base/system.h"
#include "output/persist.h"
#include "process/self.h"
#include "process/warnings.h"
#include "runtime/crash/dump.h"
#include "runtime/raw_exit.h"

TF_NEXT(_exit);
TF_NEXT(daemon);

TF_EXPORT void _exit(int status)
{
    tf_finish_abruptly("called _exit", status);
    tf_next__exit()(status);
    __builtin_unreachable();
}

TF_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* The parent ends inside it, by an _exit that we do not see. */
TF_EXPORT int daemon(int keeps_directory, int keeps_streams)
{
    tf_dump_before_exec("called daemon, and the child that goes on is not traced");
    if (tf_is_traced_process() && !tf_recorded_anything())
        tf_say_text("the program called daemon, and the child that goes on is not traced");
    int result = tf_next_daemon()(keeps_directory, keeps_streams);
    tf_dump_discard();
    return result;
}

static bool exists(const char *path)
{
    return TF_SYSCALL(SYS_faccessat, AT_FDCWD, path, F_OK) != -ENOENT;
}

static bool is_on_path(const char *file)
{
    const char *list = getenv("PATH");
    if (!list || strchr(file, '/'))
        return !list || exists(file);
    for (;; list++) {
        size_t length = strcspn(list, ":"), size = strlen(file) + 1;
        char path[512];
        if (length + 1 + size > sizeof path)
            return true;
        memcpy(path, list, length);
        path[length] = '/';
        memcpy(path + length + (length > 0), file, size);
        if (exists(path))
            return true;
        if (!*(list += length))
            return false;
    }
}

/* Returns whether it saved an image. Programs try one name after another, so one that `may_exist`
 * rules out costs none. */
static bool before_exec(bool (*may_exist)(const char *), const char *name)
{
    if (!tf_is_traced_process() || (may_exist && !may_exist(name)))
        return false;
    if (!tf_recorded_anything() || tf_only_briefly_sampled()) {
        tf_persist_remove();
        return false;
    }
    tf_dump_before_exec("called exec");
    return true;
}

/* If libc's returns, the program goes on, and the image is discarded. */
#define EXEC(name, may_exist, file, parameters, ...)                                               \
    TF_NEXT(name);                                                                                 \
    TF_EXPORT int name parameters                                                                  \
    {                                                                                              \
        bool saved = before_exec(may_exist, file);                                                 \
        int result = tf_next_##name()(__VA_ARGS__);                                                \
        if (saved)                                                                                 \
            tf_dump_discard();                                                                     \
        return result;                                                                             \
    }

typedef char *const strings[];

EXEC(execve, exists, path, (const char *path, strings argv, strings envp), path, argv, envp)
EXEC(execvpe, is_on_path, file, (const char *file, strings argv, strings envp), file, argv, envp)
EXEC(fexecve, NULL, NULL, (int file, strings argv, strings envp), file, argv, envp)
#if __GLIBC_PREREQ(2, 34)
EXEC(execveat, NULL, NULL, (int directory, const char *path, strings argv, strings envp, int flags),
     directory, path, argv, envp, flags)
#endif

/* libc's versions of the rest reach execve by an internal call, which cannot be interposed. */

TF_EXPORT int execv(const char *path, strings arguments)
{
    return execve(path, arguments, __environ);
}

TF_EXPORT int execvp(const char *file, strings arguments)
{
    return execvpe(file, arguments, __environ);
}

static int exec_list(__typeof__(execve) *exec, const char *name, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    while (va_arg(counted, char *))
        count++;
    va_end(counted);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(name, arguments, has_environment ? va_arg(rest, char **) : __environ);
}

#define EXEC_WITH_LIST(name, exec, has_environment)                                                \
    TF_EXPORT int name(const char *file, const char *first, ...)                                   \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, file, first, rest, has_environment);                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_WITH_LIST(execl, execve, false)
EXEC_WITH_LIST(execle, execve, true)
EXEC_WITH_LIST(execlp, execvpe, false)
