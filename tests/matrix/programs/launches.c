/* usage: launches COUNT [abort|signals]. See ../new_hook/queue.c. */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

void tracefit_queue_launch(unsigned nth, uint64_t items);

__attribute__((noinline)) static void in_handler(void)
{
    __asm__ volatile("");
}

static void handle(int number)
{
    for (int i = 0; i < 20 * number; i++)
        in_handler();
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[2], "signals") == 0) {
        signal(SIGALRM, handle);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    }
    for (unsigned i = 0; i < strtoul(argv[1], NULL, 10); i++)
        tracefit_queue_launch(i, 1000 + i);
    signal(SIGALRM, SIG_IGN);
    if (argc > 2 && strcmp(argv[2], "abort") == 0)
        abort();
    return 0;
}
