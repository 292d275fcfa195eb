/* Blocks in a sleep, on a lock and on a pipe. A library's thread meanwhile waits for ever. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

FUNCTION void nap(void)
{
    usleep(300000); /* a tail call */
}

/* Its caller's frame lies far beyond what is copied of a stack at first. */
FUNCTION void huge_frame(void)
{
    char array[1 << 20];
    __asm__ volatile("" : : "r"(array) : "memory");
    nap();
    STAY();
}

FUNCTION void *take_lock(void *unused)
{
    pthread_mutex_lock(&mutex);
    nap();
    return write(ends[1], "", 1) == 1 ? unused : ends;
}

FUNCTION int read_pipe(void)
{
    char byte;
    return read(ends[0], &byte, 1) != 1;
}

int main(void)
{
    static sem_t never;
    pthread_t idle, thread;
    if (pipe(ends) != 0 || sem_init(&never, 0, 0) != 0)
        return 1;
    pthread_create(&idle, NULL, (void *(*)(void *))(void (*)(void))sem_wait, &never);
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, take_lock, NULL);
    huge_frame();
    pthread_mutex_unlock(&mutex);
    return read_pipe() || pthread_join(thread, NULL);
}
