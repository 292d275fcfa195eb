/* usage: shapes flat|peaked|deep|steps CALLS
 *
 * flat    calls of one length, eight levels down, with no step around them
 * peaked  steps of 111 calls: nine in ten are short, and the others some 20 times as long
 * deep    steps that are binary trees of 511 calls, 9 levels below 12 others
 * steps   20,000 steps with calls of many lengths. Three take 20 ms or more. */
#include <stdlib.h>
#include <string.h>

#define CALLED __attribute__((noinline))
#define STEPS 20000

static volatile double sink;

static inline void work(long rounds)
{
    double x = sink;
    for (long i = 0; i < rounds; i++)
        x = x * 1.0000001 + 1e-9;
    sink = x;
}

CALLED static void leaf(long rounds)
{
    work(rounds);
}

CALLED static void kernel(void)
{
    for (int i = 0; i < 10; i++)
        leaf(5);
    work(200);
}

CALLED static void tree(int levels)
{
    for (int i = 0; levels > 1 && i < 2; i++)
        tree(levels - 1);
    work(60);
}

CALLED static void peaked_step(void)
{
    for (int i = 0; i < 10; i++)
        kernel();
    sink++;
}

CALLED static void deep_step(void)
{
    tree(9);
    sink++;
}

CALLED static void step(long calls, long delay)
{
    static unsigned long dice = 1;
    for (long i = 0; i < calls; i++) {
        dice = dice * 6364136223846793005UL + 1442695040888963407UL;
        leaf(i == calls / 2 ? delay : 4096 / (long)(1 + (dice >> 40) % 1024));
    }
    sink++;
}

CALLED static void descend(int levels, const char *shape, long calls)
{
    if (levels > 1) {
        descend(levels - 1, shape, calls);
    } else if (strcmp(shape, "flat") == 0) {
        for (long i = 0; i < calls; i++)
            leaf(20);
    } else if (strcmp(shape, "peaked") == 0) {
        for (long i = 0; i < calls; i += 111)
            peaked_step();
    } else if (strcmp(shape, "deep") == 0) {
        for (long i = 0; i < calls; i += 512)
            deep_step();
    } else {
        for (long i = 0; i < STEPS; i++)
            step(calls / STEPS - 1, i % 6007 == 3001 ? 20000000 : 1);
    }
    sink++;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int levels = strcmp(argv[1], "flat") == 0 ? 7 : strcmp(argv[1], "deep") == 0 ? 11 : 1;
    descend(levels, argv[1], strtol(argv[2], NULL, 10));
    return 0;
}
