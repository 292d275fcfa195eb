/* Functions that are called from one place and end by jumping into libc are siblings, also when the
 * jump has yet to be bound. */
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static int first(void)
{
    return getpid();
}

__attribute__((noinline)) static int second(void)
{
    return getppid();
}

static int (*volatile table[])(void) = {first, second, first, second};
static volatile int count = 4;

int main(void)
{
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i++)
        if (table[i]() < 0)
            abort();
    return 0;
}
