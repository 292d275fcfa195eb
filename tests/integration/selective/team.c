/* Five steps of one parallel region each. In step N, both threads call leaf N times. */
#include <time.h>

#define KEEP __attribute__((noinline, disable_tail_calls))

static KEEP void leaf(void)
{
    nanosleep(&(struct timespec){0, 1000000}, NULL);
}

static KEEP void step(int number)
{
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < number; i++)
            leaf();
#pragma omp barrier
    }
}

int main(void)
{
    for (int number = 1; number <= 5; number++) {
        step(number);
        nanosleep(&(struct timespec){0, 20000000}, NULL);
    }
    return 0;
}
