/* argv[1] time steps that are all alike. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned sum;

__attribute__((noinline)) static void cell(unsigned value)
{
    sum += value;
}

__attribute__((noinline)) static void step(unsigned number)
{
    for (unsigned i = 0; i < 4; i++)
        cell(number + i);
    sum++;
}

int main(int argc, char **argv)
{
    unsigned steps = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    for (unsigned i = 0; i < steps; i++)
        step(i);
    printf("%u\n", sum);
    return 0;
}
