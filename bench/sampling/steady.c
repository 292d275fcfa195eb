/* For each line of input, computes 30 calls deep and prints the CPU time of that. With an argument
 * it sleeps for so many seconds instead. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static unsigned long descend(unsigned depth, unsigned long value)
{
    if (depth)
        value = descend(depth - 1, value);
    for (unsigned i = 0; !depth && i < 15000000; i++) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    __asm__ volatile("" : "+r"(value));
    return value;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return (int)sleep((unsigned)strtoul(argv[1], NULL, 10));
    while (getchar() != EOF) {
        double start = cpu_seconds();
        descend(30, 1);
        printf("%.9f\n", cpu_seconds() - start);
        fflush(stdout);
    }
    return 0;
}
