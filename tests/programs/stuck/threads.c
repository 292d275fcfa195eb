/* threads CASE planted|healthy: a program without MPI that prints "ready" and never ends. */
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;
static bool planted;

__attribute__((noinline)) static void transfer(size_t from)
{
    pthread_mutex_lock(&locks[planted ? from : 0]);
    if (planted)
        pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[planted ? 1 - from : 1]);
    pthread_mutex_unlock(&locks[1]);
    pthread_mutex_unlock(&locks[0]);
    usleep(10000);
}

static void *work(void *from)
{
    for (;;)
        transfer((size_t)from);
    return NULL;
}

__attribute__((noinline)) static void swap_cells(omp_lock_t *cells)
{
    int first = planted ? omp_get_thread_num() : 0;
    omp_set_lock(&cells[first]);
    if (planted) {
#pragma omp barrier
    }
    omp_set_lock(&cells[1 - first]);
    omp_unset_lock(&cells[1]);
    omp_unset_lock(&cells[0]);
    usleep(10000);
}

__attribute__((noinline)) static void read_input(const int *ends)
{
    char byte = 0;
    if ((planted || write(ends[1], &byte, 1) == 1) && read(ends[0], &byte, 1) == 1)
        usleep(10000);
}

int main(int argc, char **argv)
{
    planted = argc > 2 && strcmp(argv[2], "planted") == 0;
    puts("ready");
    fflush(stdout);
    int ends[2];
    if (strcmp(argv[1], "no_input") == 0 && pipe(ends) == 0)
        for (;;)
            read_input(ends);
    if (strcmp(argv[1], "openmp_locks") == 0) {
        omp_lock_t cells[2];
        omp_init_lock(&cells[0]);
        omp_init_lock(&cells[1]);
#pragma omp parallel num_threads(2)
        for (;;)
            swap_cells(cells);
    }
    pthread_t threads[2];
    pthread_barrier_init(&both, NULL, 2);
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    return pthread_join(threads[0], NULL);
}
