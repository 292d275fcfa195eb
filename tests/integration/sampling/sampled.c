/* Stacks and threads to sample. Usage: sampled MODE. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

FUNCTION void heavy(void)
{
    spin(150);
}

FUNCTION void light(void)
{
    spin(50);
}

FUNCTION void outer(void)
{
    heavy();
    light();
    STAY();
}

/* gcc describes this frame with expressions, not offsets. */
FUNCTION void realigned(size_t size)
{
    _Alignas(64) char aligned[64];
    char *more = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(more) : "memory");
    light();
    STAY();
}

FUNCTION void huge_frame(size_t size)
{
    char array[1 << 20];
    __asm__ volatile("" : : "r"(array) : "memory");
    realigned(size);
    STAY();
}

FUNCTION void handler(int signal)
{
    huge_frame((size_t)signal);
    STAY();
}

FUNCTION void recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recurse(depth - 1);
    else
        light();
    STAY();
}

FUNCTION void *masked_thread(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    light();
    return unused;
}

FUNCTION void *short_thread(void *unused)
{
    spin(10);
    return unused;
}

/* libc starts it without going through pthread_create. */
FUNCTION int c11_thread(void *unused)
{
    (void)unused;
    spin(400);
    return 0;
}

static void run_threads(void)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32768);
    pthread_create(&thread, &small, masked_thread, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 10; i++) {
        pthread_create(&thread, NULL, short_thread, NULL);
        pthread_join(thread, NULL);
    }
    thrd_t other;
    if (thrd_create(&other, c11_thread, NULL) == thrd_success)
        thrd_join(other, NULL);
}

static void run_fiber(void)
{
    static char stack[65536];
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){stack, 0, sizeof stack};
    there.uc_link = &here;
    makecontext(&there, light, 0);
    swapcontext(&here, &there);
}

FUNCTION void read_zeros(void)
{
    static char buffer[32 << 20];
    int file = open("/dev/zero", O_RDONLY);
    for (long end = thread_cpu_us() + 100000; file >= 0 && thread_cpu_us() < end;) {
        if (read(file, buffer, sizeof buffer) != sizeof buffer)
            abort();
        spin(2);
    }
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
    (void)signal;
    signals++;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "frames") == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
        raise(SIGUSR1);
    } else if (strcmp(mode, "recursion") == 0) {
        recurse(100);
        recurse(2000);
    } else if (strcmp(mode, "threads") == 0) {
        run_threads();
    } else if (strcmp(mode, "fiber") == 0) {
        run_fiber();
    } else if (strcmp(mode, "kernel") == 0) {
        read_zeros();
    } else if (strcmp(mode, "sleep") == 0) {
        light();
        usleep(300000);
        heavy();
    } else if (strcmp(mode, "long") == 0) {
        for (int i = 0; i < 8; i++)
            outer();
    } else if (strcmp(mode, "urgent") == 0) {
        light();
        signal(SIGURG, count_signal);
        if (argc > 2)
            signal(SIGWINCH, count_signal);
        heavy();
        return signals != 0;
    } else {
        outer();
    }
    return 0;
}
