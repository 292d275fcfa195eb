/* Tail calls. Compile with -foptimize-sibling-calls. */
#include "cases.h"

LEAF(work)

TRACED void last(void)
{
    work();
    __asm__ volatile("");
}

TRACED void middle(void)
{
    last();
}

static void (*volatile pointer)(void) = middle;

TRACED void first(void)
{
    pointer();
}

TRACED int to_libc(void)
{
    return getpid();
}

TRACED int is_odd(unsigned number);

TRACED int is_even(unsigned number)
{
    return number ? is_odd(number - 1) : 1;
}

int is_odd(unsigned number)
{
    return number ? is_even(number - 1) : 0;
}

CASE(chain)
{
    first();
    CHECK(to_libc() > 0);
    work();
    __asm__ volatile("");
}

/* It would overflow any stack if its calls were not jumps. */
CASE(loop)
{
    static volatile unsigned number = 2000000;
    CHECK(is_even(number));
    work();
    __asm__ volatile("");
}
