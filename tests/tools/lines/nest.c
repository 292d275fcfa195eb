/* Spends 60 ms of CPU time in two nested loops, nearly all of it in a line that is inlined twice.
 * With -DLIBRARY there is no main, and with -DHOST nothing else. */
#include <time.h>

#include "kernel.h"

double solve(void);

#ifndef HOST
static volatile int size = 600;

static __attribute__((noinline)) double sweep(double x)
{
    int n = size;
    for (int i = 0; i < n; i++) {     /* outer */
        for (int j = 0; j < n; j++) { /* inner */
            x = relax(x, j);          /* call */
        }
        x += size; /* last */
    }
    return x;
}

double solve(void)
{
    double x = 1;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 6 / 100;)
        x = sweep(x);
    return x;
}
#endif

#ifndef LIBRARY
int main(void)
{
    return solve() < 0;
}
#endif
