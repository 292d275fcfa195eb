/* Ways to die, without MPI: `faults CASE`. A comment names each line that a finding must give. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile int sink, zero, spinning;
static char *volatile nowhere;
static void (*volatile no_function)(void);

TRACED static void work(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void store(void)
{
    *nowhere = 1; /* inlined */
}

TRACED static void case_inlined(void)
{
    store();
    sink++;
}

TRACED static void case_null(void)
{
    nowhere[8] = 1; /* null */
    sink++;
}

TRACED static void case_libc(void)
{
    sink = (int)strlen(nowhere); /* libc */
}

TRACED static void case_jump(void)
{
    no_function(); /* jump */
    sink++;
}

TRACED static void case_divide(void)
{
    sink = sink / zero; /* divide */
}

TRACED static void case_assert(void)
{
    assert(zero); /* assert */
    sink++;
}

TRACED static void case_abort(void)
{
    if (!zero)
        abort(); /* abort */
    sink++;
}

TRACED static void case_heap(void)
{
    nowhere = malloc(32);
    free(nowhere);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the fault that is planted
    free(nowhere); /* heap */
    sink++;
}

/* It overwrites all of the heap, and then runs off its end. */
TRACED static void case_overrun(void)
{
    char line[512] = "";
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return;
    while (!strstr(line, "[heap]") && fgets(line, sizeof line, maps))
        continue;
    fclose(maps);
    for (nowhere = (char *)strtoul(line, NULL, 16); !zero; nowhere++)
        *nowhere = 'x';
}

TRACED static void case_exit(void)
{
    if (!zero)
        _exit(7); /* exit */
    sink++;
}

TRACED static void descend(int depth)
{
    volatile char pad[200] = {0};
    if (depth >= 0)
        descend(depth + 1);
    sink += pad[0];
}

TRACED static void case_overflow(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    descend(0);
    sink++;
}

TRACED static void *on_thread(void *unused)
{
    while (!spinning)
        usleep(1000);
    *nowhere = 1; /* thread */
    return unused;
}

TRACED static void spin(void)
{
    while (!zero)
        spinning = 1;
}

TRACED static void case_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, on_thread, NULL);
    spin();
    sink++;
}

TRACED static void give_up(int signal)
{
    if (signal)
        abort();
    sink++;
}

TRACED static void case_handler(void)
{
    signal(SIGSEGV, give_up);
    *nowhere = 1; /* handler */
    sink++;
}

TRACED static void case_killed(void)
{
    raise(SIGKILL);
    sink++;
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    if (argc > 1 && strcmp(argv[1], #name) == 0)                                                   \
    case_##name()
    for (int i = 0; i < 200000; i++)
        work();
    CASE(inlined);
    CASE(null);
    CASE(libc);
    CASE(jump);
    CASE(divide);
    CASE(assert);
    CASE(abort);
    CASE(heap);
    CASE(overrun);
    CASE(exit);
    CASE(overflow);
    CASE(thread);
    CASE(handler);
    CASE(killed);
    return sink == 0;
}
