/* steps COUNT [LEAVES [MICROSECONDS]]: main > step > solve > leaf, with a pause after each step. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, disable_tail_calls))
#ifndef __clang__
#undef KEEP
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static volatile long sum;

static KEEP void leaf(void)
{
    sum++;
}

static KEEP void solve(long leaves)
{
    for (long i = 0; i < leaves; i++)
        leaf();
}

static KEEP void step(long leaves)
{
    solve(leaves);
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10), leaves = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    long rest = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    /* Without a number of leaves, step N has N of them, which tells the steps apart. */
    for (long number = 1; number <= count; number++) {
        step(leaves ? leaves : number);
        if (rest)
            usleep((useconds_t)rest);
    }
    printf("%ld\n", sum);
    return 0;
}
