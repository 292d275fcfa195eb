/* Arguments, results and errno that are in flight while a rule patches code and takes actions. */
#include <errno.h>
#include <stdio.h>

#define KEEP __attribute__((noinline, disable_tail_calls))

typedef double vector __attribute__((vector_size(32)));

KEEP vector scale(vector value, double factor);
KEEP long double third(long double value);

vector scale(vector value, double factor)
{
    errno = 77;
    return value * factor;
}

long double third(long double value)
{
    return value / 3;
}

int main(int argc, char **argv)
{
    (void)argv;
    vector value = {1, 2, 3, 4};
    long double rest = argc;
    for (int i = 0; i < 4; i++) {
        value = scale(value, argc + 0.5);
        int error = *(volatile int *)&errno;
        rest = third(rest);
        printf("%a %a %a %a %La %d\n", value[0], value[1], value[2], value[3], rest, error);
    }
    return 0;
}
