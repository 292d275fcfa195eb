/* Threads that must not notice that their stacks are asked for. The argument names the case. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <tracefit.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile int started, done;

/* The kernel takes this size, though a signal's frame needs more where there is AVX-512. */
TRACED static void *spin_with_small_signal_stack(void *unused)
{
    static char stack[2048];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    while (!done)
        started = 1;
    return unused;
}

/* It is nearly always in the kernel without being blocked, where a signal cuts the read short. */
TRACED static void *read_zeros(void *unused)
{
    static char zeros[8 << 20];
    for (int file = open("/dev/zero", O_RDONLY); !done; started = 1)
        if (read(file, zeros, sizeof zeros) != sizeof zeros && write(1, "short\n", 6) != 6)
            abort();
    return unused;
}

int main(int argc, char **argv)
{
    int exits = argc > 1 && strcmp(argv[1], "exit") == 0;
    pthread_t thread;
    pthread_create(&thread, NULL, exits ? read_zeros : spin_with_small_signal_stack, NULL);
    while (!started)
        usleep(1000);
    if (exits)
        _exit(0);
    int error = tracefit_snapshot(NULL, 0);
    done = 1;
    pthread_join(thread, NULL);
    return error;
}
