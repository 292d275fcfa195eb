/* A tree of near-empty functions. For each line on standard input it does one round on each of
 * argv[1] threads, and prints the CPU time of a call in nanoseconds. argv[2] rounds come first. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define UNTRACED __attribute__((xray_never_instrument, no_instrument_function))
#define APART __attribute__((noinline))
#else
#define UNTRACED __attribute__((no_instrument_function))
#define APART __attribute__((noipa))
#endif

#define TREES 1000
#define CALLS_IN_A_TREE 85
#define MAX_THREADS 64

#define LEAF(name)                                                                                 \
    APART static unsigned name(unsigned x)                                                         \
    {                                                                                              \
        __asm__ volatile("" : "+r"(x));                                                            \
        return x + 1;                                                                              \
    }
#define BRANCH(name, a, b)                                                                         \
    APART static unsigned name(unsigned x)                                                         \
    {                                                                                              \
        return b(a(b(a(x)))) + 1;                                                                  \
    }

LEAF(leaf_a)
LEAF(leaf_b)
BRANCH(twig_a, leaf_a, leaf_b)
BRANCH(twig_b, leaf_b, leaf_a)
BRANCH(branch_a, twig_a, twig_b)
BRANCH(branch_b, twig_b, twig_a)
BRANCH(trunk, branch_a, branch_b)

static pthread_barrier_t barrier;
static double times[MAX_THREADS];

UNTRACED static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

UNTRACED static void do_round(double *time)
{
    pthread_barrier_wait(&barrier);
    double start = cpu_ns();
    unsigned calls = 0;
    for (int i = 0; i < TREES; i++)
        calls = trunk(calls);
    if (calls != TREES * CALLS_IN_A_TREE)
        abort();
    *time = (cpu_ns() - start) / calls;
    pthread_barrier_wait(&barrier);
}

UNTRACED static void *help(void *time)
{
    for (;;)
        do_round(time);
    return NULL;
}

UNTRACED int main(int argc, char **argv)
{
    long threads = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (long i = 1; i < threads; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, help, &times[i]);
    }
    for (long round = argc > 2 ? strtol(argv[2], NULL, 10) : 0; round > 0; round--)
        do_round(times);
    while (getchar() != EOF) {
        do_round(times);
        double sum = 0;
        for (long i = 0; i < threads; i++)
            sum += times[i];
        printf("%f\n", sum / (double)threads);
        fflush(stdout);
    }
    return 0;
}
