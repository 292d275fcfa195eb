/* Does what each line of its input says, and answers each with one line. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tracefit.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, disable_tail_calls))
#define UNTRACED __attribute__((xray_never_instrument))

static atomic_long sum;
static atomic_int stopping, signals;
static pthread_t spinners[8];
static int spinner_count;

static KEEP void leaf(void)
{
    atomic_fetch_add_explicit(&sum, 1, memory_order_relaxed);
}

static KEEP void step(long leaves)
{
    for (long i = 0; i < leaves; i++)
        leaf();
}

static KEEP void *spin(void *unused)
{
    while (!stopping)
        step(50);
    return unused;
}

static UNTRACED void step_in_team(long leaves)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
    step(leaves);
}

static UNTRACED void count_signal(int number)
{
    (void)number;
    signals++;
}

/* A patched sled begins with a call or a long jump. */
static UNTRACED long patched_sleds(void (*function)(void))
{
    extern const struct sled {
        long address, function;
        unsigned char kind, rest[15];
    } __start_xray_instr_map[], __stop_xray_instr_map[];
    long patched = 0;
    for (const struct sled *sled = __start_xray_instr_map; sled < __stop_xray_instr_map; sled++) {
        unsigned char first = *((const volatile unsigned char *)&sled->address + sled->address);
        if ((const char *)&sled->function + sled->function == (const char *)function)
            patched += first == 0xe8 || first == 0xe9;
    }
    return patched;
}

static UNTRACED long sockets_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        int count = 0;
        struct stat status;
        for (int file = 3; file < 1024; file++)
            count += fstat(file, &status) == 0 && S_ISSOCK(status.st_mode);
        _exit(count);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

/* Every descriptor becomes one of the program's own. */
static UNTRACED long take_descriptors(void)
{
    long taken = 0;
    for (int file = 3; file < 1000; file++)
        taken += dup2(STDERR_FILENO, file) == file;
    return taken;
}

static UNTRACED long count_descriptors(void)
{
    long same = 0;
    struct stat ours, status;
    fstat(STDERR_FILENO, &ours);
    for (int file = 3; file < 1000; file++)
        same += fstat(file, &status) == 0 && status.st_ino == ours.st_ino;
    return same;
}

static UNTRACED long add_rule(char *text)
{
    const char *pattern = strsep(&text, " ");
    return tracefit_rule(pattern, text);
}

static UNTRACED long obey(const char *verb, char *rest)
{
    long number = strtol(rest, NULL, 10);
    if (strcmp(verb, "step") == 0)
        step(number);
    else if (strcmp(verb, "team") == 0)
        step_in_team(number);
    else if (strcmp(verb, "spin") == 0)
        return pthread_create(&spinners[spinner_count++], NULL, spin, NULL);
    else if (strcmp(verb, "sum") == 0)
        return sum;
    else if (strcmp(verb, "begin") == 0)
        tracefit_begin(rest);
    else if (strcmp(verb, "end") == 0)
        tracefit_end(rest);
    else if (strcmp(verb, "iteration") == 0)
        tracefit_iteration(rest);
    else if (strcmp(verb, "level") == 0)
        return *rest ? tracefit_set_level((tracefit_level)number) : tracefit_get_level();
    else if (strcmp(verb, "rule") == 0)
        return add_rule(rest);
    else if (strcmp(verb, "snapshot") == 0)
        return tracefit_snapshot(NULL, 0);
    else if (strcmp(verb, "patched") == 0)
        return patched_sleds(leaf);
    else if (strcmp(verb, "handle") == 0)
        signal((int)number, count_signal);
    else if (strcmp(verb, "borrow") == 0)
        signal((int)number, signal((int)number, count_signal));
    else if (strcmp(verb, "signals") == 0)
        return signals;
    else if (strcmp(verb, "wait") == 0)
        return wait(NULL) < 0 && errno == ECHILD;
    else if (strcmp(verb, "fork") == 0)
        return sockets_in_child();
    else if (strcmp(verb, "take") == 0)
        return take_descriptors();
    else if (strcmp(verb, "taken") == 0)
        return count_descriptors();
    else if (strcmp(verb, "chdir") == 0)
        return chdir(rest);
    else
        abort();
    return 0;
}

static KEEP void serve(void)
{
    puts("ready");
    for (char line[512]; fflush(stdout), fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line + strcspn(line, " ");
        if (*rest)
            *rest++ = '\0';
        printf("%ld\n", obey(line, rest));
    }
}

int main(void)
{
    serve();
    stopping = 1;
    while (spinner_count)
        pthread_join(spinners[--spinner_count], NULL);
    return 0;
}
