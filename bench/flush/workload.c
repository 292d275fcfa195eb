/* Fills the buffer with short calls on THREADS threads. With "abort" it then leaves an image.
 *
 *     workload tree|deep CALLS THREADS [abort] */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEEP 50000U
#define MAX_THREADS 256

static _Thread_local uint64_t state = 1;
static _Thread_local long calls_left;
static long calls;
static int deep;
static pthread_barrier_t all_alive;

static inline __attribute__((always_inline)) unsigned draw(unsigned count)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % count;
}

__attribute__((noinline)) static void leaf(void)
{
    calls_left--;
    for (unsigned i = draw(8) * draw(8); i; i--)
        __asm__ volatile("");
}

__attribute__((noinline)) static void branch(unsigned levels)
{
    for (unsigned i = 1 + draw(4); i; i--) {
        if (levels && draw(3))
            branch(levels - 1);
        else
            leaf();
    }
    calls_left--;
}

__attribute__((noinline)) static void descend(unsigned levels)
{
    if (levels)
        descend(levels - 1);
    leaf();
    *(volatile long *)&calls_left -= 1;
}

static void *work(void *unused)
{
    for (calls_left = calls; calls_left > 0;) {
        if (deep)
            descend(DEEP);
        else
            branch(8);
    }
    pthread_barrier_wait(&all_alive);
    return unused;
}

/* getrusage would count the memory of the process that started this one. */
static void print_peak_kib(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
    fclose(status);
}

int main(int argc, char **argv)
{
    long count = argc < 4 ? 0 : strtol(argv[3], NULL, 10);
    if (count < 1 || count > MAX_THREADS)
        return 2;
    deep = strcmp(argv[1], "deep") == 0;
    calls = strtol(argv[2], NULL, 10) / count;
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    for (long i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    if (argc > 4)
        abort();
    print_peak_kib();
    return 0;
}
