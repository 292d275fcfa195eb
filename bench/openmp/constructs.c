/* For each line of input, runs one kind of empty construct many times on one thread, and prints the
 * nanoseconds of CPU time for each. Usage: constructs parallel|for|dynamic|task|critical. */
#include <stdio.h>
#include <time.h>

#define COUNT 20000

static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static void run(char kind)
{
    if (kind == 'p') {
#pragma omp parallel num_threads(1)
        __asm__ volatile("" ::: "memory");
    } else if (kind == 'f') { // NOLINT(bugprone-branch-clone): the directives differ
#pragma omp for
        for (int i = 0; i < 2; i++)
            __asm__ volatile("" ::: "memory");
    } else if (kind == 'd') {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1; i++)
            __asm__ volatile("" ::: "memory");
    } else if (kind == 't') {
#pragma omp task
        __asm__ volatile("" ::: "memory");
    } else {
#pragma omp critical
        __asm__ volatile("" ::: "memory");
    }
}

int main(int argc, char **argv)
{
    while (argc == 2 && getchar() != EOF) {
        double start = cpu_ns();
#pragma omp parallel num_threads(1)
        for (int i = 0; i < COUNT; i++)
            run(argv[1][0]);
        printf("%f\n", (cpu_ns() - start) / COUNT);
        fflush(stdout);
    }
    return 0;
}
