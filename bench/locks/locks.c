/* For each line of input, prints the nanoseconds of CPU time that the process takes for each
 * operation. Usage: locks mutex|openmp|idle|contended.
 *
 * The first two take and give back a free lock, beside a thread that sleeps. In the other two,
 * eight threads sleep for a second, each with a lock of its own or all under one: that is the
 * operation. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define COUNT 1000000
#define THREADS 8

static pthread_mutex_t mutexes[THREADS];
static omp_lock_t lock;

static double now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void *sleep_under(void *mutex)
{
    for (double end = now_ns(CLOCK_MONOTONIC) + 1e9; now_ns(CLOCK_MONOTONIC) < end; usleep(2000)) {
        pthread_mutex_lock(mutex);
        usleep(2000);
        pthread_mutex_unlock(mutex);
    }
    return NULL;
}

/* Returns the number of operations. */
static int run(char kind)
{
    for (int i = 0; kind == 'm' && i < COUNT; i++) {
        pthread_mutex_lock(mutexes);
        pthread_mutex_unlock(mutexes);
    }
    for (int i = 0; kind == 'o' && i < COUNT; i++) {
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
    if (kind == 'm' || kind == 'o')
        return COUNT;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, sleep_under, &mutexes[kind == 'i' ? i : 0]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 1;
}

int main(int argc, char **argv)
{
    pthread_create(&(pthread_t){0}, NULL, sleep_on, NULL);
    omp_init_lock(&lock);
    while (argc == 2 && getchar() != EOF) {
        double start = now_ns(CLOCK_PROCESS_CPUTIME_ID), count = run(argv[1][0]);
        printf("%f\n", (now_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / count);
        fflush(stdout);
    }
    return 0;
}
