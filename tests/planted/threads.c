/* Threads that wait for a lock, for one of them that has more work, or for a serial stretch. */
#include <omp.h>
#include <pthread.h>

#include "planted.h"

#define THREADS 4

/* A loop that is unrolled would fill the tables of 256K with copies of its constructs. */
static volatile int steps = 16;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static omp_lock_t lock;

TRACED static void advance(long us)
{
    nap(us);
}

TRACED static void write_log(void)
{
    nap(20000);
}

TRACED static void rehash(void)
{
    nap(80000);
}

TRACED static void refine(long us)
{
    nap(us + 1); /* GCC would make one function of those with the same code */
}

TRACED static void sort_cells(long us)
{
    nap(us + 2);
}

TRACED static void end_step(void)
{
    fill();
    MPI_Barrier(MPI_COMM_WORLD);
    sink++;
}

static void on_threads(void *(*routine)(void *))
{
    pthread_t threads[THREADS];
    for (long i = 1; i < THREADS; i++)
        pthread_create(&threads[i], NULL, routine, (void *)i);
    routine(NULL);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int step = 0; step < steps; step++)
        end_step();
}

/* Each thread writes its log under the one mutex, or just after it. */
TRACED static void *log_steps(void *unused)
{
    for (int step = 0; step < steps; step++) {
        advance(2000);
        pthread_mutex_lock(&mutex);
        if (planted)
            write_log();
        pthread_mutex_unlock(&mutex);
        if (!planted)
            write_log();
    }
    return unused;
}

static void mutex_log(void)
{
    on_threads(log_steps);
}

TRACED static void look_up(void)
{
    pthread_rwlock_rdlock(&rwlock);
    sink++;
    pthread_rwlock_unlock(&rwlock);
    sink++;
}

/* The thread that holds the lock never waits, and those that wait hardly hold it. They have some
 * work to do, and go on with more until it has finished. */
TRACED static void *share_table(void *number)
{
    static volatile bool finished;
    bool holds_long = planted && rank == 1;
    for (int step = 0; !number && step < steps - 4; step++) {
        if (!holds_long)
            rehash();
        pthread_rwlock_wrlock(&rwlock);
        if (holds_long)
            rehash();
        pthread_rwlock_unlock(&rwlock);
        advance(3000);
    }
    if (!number)
        finished = true;
    for (int step = 0; number && (step < 3 * steps || !finished); step++) {
        look_up();
        advance(12000);
    }
    return NULL;
}

static void rwlock_writer(void)
{
    on_threads(share_table);
}

TRACED static void critical_log(void)
{
    for (int step = 0; step < steps; step++) {
#pragma omp parallel num_threads(THREADS)
        {
            advance(planted ? 5000 : 40000);
#pragma omp critical
            if (planted)
                write_log();
            if (!planted)
                write_log();
        }
        end_step();
    }
}

TRACED static void append_record(void)
{
    pthread_mutex_lock(&mutex);
    if (planted)
        nap(20001);
    pthread_mutex_unlock(&mutex);
    if (!planted)
        nap(20001);
    sink++;
}

/* The profile counts these waits as work, and has only the uneven arrivals at the barrier. */
TRACED static void mutex_in_team(void)
{
    for (int step = 0; step < steps; step++) {
#pragma omp parallel num_threads(THREADS)
        {
            advance(planted ? 5000 : 40000);
            append_record();
        }
        end_step();
    }
}

TRACED static void count_hit(void)
{
    omp_set_lock(&lock);
    sink++;
    omp_unset_lock(&lock);
    sink++;
}

/* Thread 1 has the lock before the others ask for it. */
TRACED static void openmp_lock(void)
{
    omp_init_lock(&lock);
    for (int step = 0; step < steps / 2; step++) {
#pragma omp parallel num_threads(THREADS)
        if (omp_get_thread_num() == 1) {
            if (planted)
                omp_set_lock(&lock);
            rehash();
            if (planted)
                omp_unset_lock(&lock);
        } else {
            advance(10000);
            count_hit();
            advance(70000);
        }
        end_step();
    }
}

/* The same work, spread evenly unless `heavy` is a thread. */
static long share_of(int heavy)
{
    return !planted || heavy < 0 ? 30000 : omp_get_thread_num() == heavy ? 105000 : 5000;
}

TRACED static void slow_thread(void)
{
    for (int step = 0; step < steps - 4; step++) {
#pragma omp parallel num_threads(THREADS)
        {
            refine(share_of(rank == 3 ? 2 : -1));
#pragma omp barrier
            advance(15000);
        }
        end_step();
    }
}

/* Each thread has the same total, and the function that takes longest is not the cause. */
TRACED static void moving_front(void)
{
    for (int step = 0; step < steps - 4; step++) {
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
        for (int i = 0; i < THREADS; i++) {
            refine(share_of(step % THREADS));
            advance(40000);
        }
        end_step();
    }
}

TRACED static void serial_sort(void)
{
    for (int step = 0; step < steps; step++) {
        if (planted)
            sort_cells(64000);
#pragma omp parallel num_threads(THREADS)
        {
            advance(25000);
            if (!planted)
                sort_cells(64000 / THREADS);
        }
        end_step();
    }
}

TRACED static void single_sort(void)
{
    for (int step = 0; step < steps; step++) {
#pragma omp parallel num_threads(THREADS)
        {
            if (planted) {
#pragma omp single
                sort_cells(64000);
            } else {
                sort_cells(64000 / THREADS);
            }
            advance(25000);
        }
        end_step();
    }
}

int main(int argc, char **argv)
{
    static const struct planted_case cases[] = {
        {"mutex_log", mutex_log},         {"rwlock_writer", rwlock_writer},
        {"critical_log", critical_log},   {"openmp_lock", openmp_lock},
        {"mutex_in_team", mutex_in_team}, {"slow_thread", slow_thread},
        {"moving_front", moving_front},   {"serial_sort", serial_sort},
        {"single_sort", single_sort}};
    return run_case(argc, argv, cases);
}
