/* Parallel regions in the ways that make their teams hard to follow. Usage: regions MODE COUNT. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long sum;

__attribute__((noinline)) static void work(void)
{
    __atomic_fetch_add(&sum, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void step(int threads)
{
#pragma omp parallel num_threads(threads)
    for (int i = 0; i < 4; i++)
        work();
    work();
}

__attribute__((noinline)) static void nest(void)
{
#pragma omp parallel num_threads(2)
    step(2);
    work();
}

__attribute__((noinline)) static void serial(void)
{
    usleep(20000);
    work();
}

// NOLINTNEXTLINE(misc-no-recursion)
static void spawn(int depth)
{
    work();
    for (int i = 0; depth && i < 2; i++) {
#pragma omp task untied
        {
            spawn(depth - 1);
#pragma omp taskyield
            work();
        }
    }
#pragma omp taskwait
}

static void run_tasks(void)
{
    int order = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        spawn(5);
#pragma omp task depend(out : order) shared(order)
        order++;
#pragma omp taskwait depend(in : order)
#pragma omp taskloop num_tasks(4)
        for (int i = 0; i < 8; i++)
            work();
    }
    work();
}

/* Tasks that only the region's last barrier waits for. */
static void leave_tasks(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp task
        work();
    }
}

/* Even untraced, libomp can hang on a cancelled dynamic loop or parallel region. */
static void cancel(void)
{
#pragma omp parallel num_threads(3)
    {
#pragma omp for
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 5)
        }
#pragma omp single
#pragma omp taskgroup
        for (int i = 0; i < 20; i++) {
#pragma omp task
            {
#pragma omp cancel taskgroup
            }
        }
#pragma omp barrier
    }
    work();
}

static void league(void)
{
#pragma omp teams num_teams(2) thread_limit(1)
#pragma omp distribute
    for (int i = 0; i < 4; i++)
        work();
    step(2);
}

static void run(const char *mode, int i)
{
    if (strcmp(mode, "nested") == 0) {
        nest();
    } else if (strcmp(mode, "tasks") == 0) {
        run_tasks();
    } else if (strcmp(mode, "loose") == 0) {
        leave_tasks();
    } else if (strcmp(mode, "loose-league") == 0) {
        leave_tasks();
        league();
    } else if (strcmp(mode, "cancel") == 0) {
        cancel();
    } else if (strcmp(mode, "league") == 0) {
        league();
    } else if (strcmp(mode, "sizes") == 0) {
        step(1 + i % 3);
    } else if (strcmp(mode, "steps") == 0) {
        step(3);
    } else {
        step(3 - i % 2);
        serial();
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    omp_set_max_active_levels(2);
    for (int i = 0, count = (int)strtol(argv[2], NULL, 10); i < count; i++)
        run(argv[1], i);
    if (strcmp(argv[1], "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(argv[1], "exit") == 0)
        exit(0);
    printf("%ld\n", sum);
    return 0;
}
