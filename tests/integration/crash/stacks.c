/* Threads that spin, sleep in short turns and wait in a handler, while the first takes snapshots.
 * With the path of a plug-in, it calls that instead. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <tracefit.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile int spins, naps, handles, done, interrupted;

TRACED static void *spin(void *unused)
{
    while (!done)
        spins = 1;
    return unused;
}

TRACED static void *nap(void *unused)
{
    for (; !done; naps = 1)
        interrupted += nanosleep(&(struct timespec){0, 1000}, NULL) != 0;
    return unused;
}

TRACED static void handle(int signal)
{
    for (handles = signal; !done;)
        pause();
}

TRACED static void *get_signal(void *unused)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    return done ? unused : NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "plugged_in"))() + 1;
    void *(*const routines[])(void *) = {spin, nap, get_signal};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, routines[i], NULL);
    while (!spins || !naps || !handles)
        usleep(1000);
    for (int i = 0; i < 5; i++)
        tracefit_snapshot(NULL, 0);
    done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    struct sigaction urgent, resized;
    sigaction(SIGURG, NULL, &urgent);
    sigaction(SIGWINCH, NULL, &resized);
    printf("%d %d\n", interrupted, urgent.sa_handler == SIG_DFL && resized.sa_handler == SIG_DFL);
    return 0;
}
