/* The main thread holds one kind of lock after the other, while a second thread waits for it in a
 * function of that kind's name. Then that thread waits for things that are no locks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, used))
/* Each differs in its code, or GCC would make one of them. */
#define WAITER(name, take, give)                                                                   \
    TRACED static void name(void)                                                                  \
    {                                                                                              \
        sink += (take) + __LINE__;                                                                 \
        sink += (give);                                                                            \
    }

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, timed = PTHREAD_MUTEX_INITIALIZER,
                       recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, robust, inheriting;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t turn;
static sem_t semaphore;
static const struct timespec never = {.tv_sec = 1L << 32};
static volatile int sink, has_begun, is_signalled, word = 2;
static void (*volatile next)(void);
static int spins, sleeps;

WAITER(for_plain, pthread_mutex_lock(&plain), pthread_mutex_unlock(&plain))
WAITER(for_timed, pthread_mutex_timedlock(&timed, &never), pthread_mutex_unlock(&timed))
WAITER(for_recursive, pthread_mutex_lock(&recursive), pthread_mutex_unlock(&recursive))
WAITER(for_robust, pthread_mutex_lock(&robust), pthread_mutex_unlock(&robust))
WAITER(for_inheriting, pthread_mutex_lock(&inheriting), pthread_mutex_unlock(&inheriting))
WAITER(to_read, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
WAITER(to_write, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
WAITER(for_reader, pthread_rwlock_timedwrlock(&rwlock, &never), pthread_rwlock_unlock(&rwlock))
WAITER(for_stream, fputs("", stderr), fflush(stderr))
WAITER(for_semaphore, sem_wait(&semaphore), 0)
WAITER(for_futex, (int)syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 2, NULL), 0)

TRACED static void for_condition(void)
{
    pthread_mutex_lock(&plain);
    while (!is_signalled)
        pthread_cond_wait(&condition, &plain);
    sink += pthread_mutex_unlock(&plain);
}

static void signal_condition(void)
{
    pthread_mutex_lock(&plain);
    is_signalled = 1;
    pthread_mutex_unlock(&plain);
    pthread_cond_signal(&condition);
}

static void *wait_in_turn(void *unused)
{
    while (pthread_barrier_wait(&turn), next) {
        has_begun = 1;
        next();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

/* How often tracefit's monitor thread has gone to sleep. */
static long sleeps_of_monitor(void)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    long count = 0;
    glob_t threads;
    glob("/proc/self/task/*/status", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char text[8192] = "";
        int file = open(threads.gl_pathv[i], O_RDONLY);
        if (read(file, text, sizeof text - 1) > 0 && strstr(text, "Name:\ttracefit\n"))
            count = strtol(strstr(text, label) + strlen(label), NULL, 10);
        close(file);
    }
    globfree(&threads);
    return count;
}

/* Until the waiter has had its turn to block, and the monitor thread to look many times. */
TRACED static void hold(void)
{
    while (!has_begun)
        usleep(1000);
    for (long end = sleeps_of_monitor() + sleeps; sleeps_of_monitor() < end;)
        for (int i = 0; i < (spins ? 5000000 : 1); i++)
            sink += spins ? 1 : usleep(20000);
}

#define ROUND(waiter, take, give)                                                                  \
    take;                                                                                          \
    has_begun = 0;                                                                                 \
    next = waiter;                                                                                 \
    pthread_barrier_wait(&turn);                                                                   \
    hold();                                                                                        \
    give;                                                                                          \
    pthread_barrier_wait(&turn)
#define MUTEX_ROUND(name)                                                                          \
    ROUND(for_##name, pthread_mutex_lock(&(name)), pthread_mutex_unlock(&(name)))

int main(int argc, char **argv)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_NONE);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_barrier_init(&turn, NULL, 2);
    sem_init(&semaphore, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, wait_in_turn, NULL);
    spins = argc > 1 && strcmp(argv[1], "spin") == 0;
    sleeps = spins ? 1500 : argc > 1 && strcmp(argv[1], "off") == 0 ? 0 : 50;

    MUTEX_ROUND(plain);
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        raise(SIGSEGV);
    if (argc == 1) {
        MUTEX_ROUND(timed);
        MUTEX_ROUND(recursive);
        MUTEX_ROUND(robust);
        MUTEX_ROUND(inheriting);
        ROUND(to_read, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
        ROUND(to_write, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
        ROUND(for_reader, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock));
        ROUND(for_stream, flockfile(stderr), funlockfile(stderr));
        ROUND(for_semaphore, , sem_post(&semaphore));
        ROUND(for_futex, , (word = 0, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1)));
        ROUND(for_condition, , signal_condition());
    }
    if (argc == 1)
        hold();
    next = NULL;
    pthread_barrier_wait(&turn);
    return pthread_join(thread, NULL);
}
