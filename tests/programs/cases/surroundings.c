/* Programs that count on what the whole process shares: descriptors, ids, the time zone. */
#include "cases.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <time.h>

LEAF(work)

UNTRACED static void *redirect(void *unused)
{
    long surprises = 0;
    while (clock() < CLOCKS_PER_SEC / 2) {
        close(STDIN_FILENO);
        for (int i = 0; i < 1000; i++)
            work();
        for (int file; (file = open("/dev/null", O_RDONLY)) != STDIN_FILENO; close(file))
            surprises++;
    }
    printf("%ld\n", surprises);
    return unused;
}

CASE(redirects)
{
    redirect(NULL);
}

CASE(redirects_in_thread)
{
    in_thread(redirect);
}

/* The reader sees the end only if nobody else has the pipe open. */
CASE(closes_pipe)
{
    int ends[2];
    char byte;
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && setuid(getuid()) == 0);
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 0);
}

CASE(closes_all)
{
    closefrom(STDERR_FILENO + 1);
    usleep(50000);
    work();
}

CASE(runs_out_of_descriptors)
{
    while (dup(STDIN_FILENO) >= 0)
        work();
    if (arguments[0])
        abort();
}

/* Prints the number of threads that have other ids than the caller. */
UNTRACED static void compare_threads(void)
{
    int others = 0;
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    for (const struct dirent *entry; (entry = readdir(threads));) {
        char line[512];
        snprintf(line, sizeof line, "/proc/self/task/%s/status", entry->d_name);
        FILE *status = fopen(line, "r");
        while (status && fgets(line, sizeof line, status))
            if (strncmp(line, "Uid:", 4) == 0 || strncmp(line, "Gid:", 4) == 0)
                others += strtoul(line + 4, NULL, 10) != (line[0] == 'U' ? getuid() : getgid());
        if (status)
            fclose(status);
    }
    closedir(threads);
    printf("%d\n", others);
}

/* Only root can change them. Others set those that they have. */
CASE(changes_ids)
{
    uid_t user = getuid();
    gid_t group = getgid();
    feenableexcept(FE_ALL_EXCEPT);
    CHECK(setregid(user ? group : 65534, -1) == 0);
    compare_threads();
    CHECK(setresuid(user ? user : 65534, -1, -1) == 0);
    compare_threads();
    CHECK(setuid(user) == 0 && setgid(group) == 0);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 1000; i++)
            work();
}

/* Like a new user namespace, this is refused to a process with threads, but it needs no rights. */
CASE(unshares)
{
    printf("%d\n", unshare(CLONE_VM));
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 1000; i++)
            work();
}

/* libc and libstdc++ take no locks while this holds. */
CASE(is_single_threaded)
{
    work();
    printf("%d\n", __libc_single_threaded);
}

#ifdef THREAD_STORAGE
__attribute__((used)) _Thread_local char storage[THREAD_STORAGE];
#endif

CASE(computes)
{
    for (long i = 0; i < 20000000; i++)
        work();
}

CASE(becomes_daemon)
{
    work();
    CHECK(daemon(1, 1) == 0); // NOLINT(clang-analyzer-security.*)
    say("child\n");
}

CASE(sets_time_zone)
{
    setenv("TZ", "XYZ-7", 1);
    time_t time = 0;
    struct tm parts;
    printf("%d\n", localtime_r(&time, &parts)->tm_hour);
}

UNTRACED static void *outlive_main(void *unused)
{
    usleep(20000);
    work();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return unused;
}

CASE(main_ends_first)
{
    pthread_t thread;
    puts("buffered");
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
}

static void (*volatile on_error)(void) = abort;

/* Our stand-ins are put in the place of libc's functions when the library comes. */
CASE(assigns_a_pointer)
{
    on_error = work;
    CHECK(dlopen(arguments[0], RTLD_NOW));
    on_error();
}

/* Even a setenv that is undone moves the array, under any thread that is reading it. */
CASE(keeps_its_environment)
{
    static char *before[4096];
    char **array = environ;
    size_t count = 0;
    while (environ[count++])
        CHECK(count < sizeof before / sizeof *before);
    memcpy(before, environ, count * sizeof *before);
    void *library = dlopen(arguments[0], RTLD_NOW);
    CHECK(library);
    ((void (*)(int))dlsym(library, "plugin_raise"))(0);
    CHECK(environ == array && memcmp(before, environ, count * sizeof *before) == 0);
}

UNTRACED static void *idle(void *unused)
{
    pause();
    return unused;
}

CASE(starts_many_small_threads)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_t thread;
    for (int i = 0; i < 1000; i++)
        CHECK(pthread_create(&thread, &small, idle, NULL) == 0);
}

TRACED static void ignore(int number)
{
    (void)number;
}

CASE(waits_for_a_resize)
{
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, NULL);
    on(SIGURG, ignore, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
    kill(getpid(), SIGWINCH);
    usleep(50000);
    CHECK(sigtimedwait(&resize, NULL, &(struct timespec){0, 0}) == SIGWINCH);
}
