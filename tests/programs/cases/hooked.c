/* Calls one function five times, and with -DRESOLVERS those of resolvers.c. */
#include "cases.h"

#include <setjmp.h>

LEAF(work)

int sixfold(int value);

CASE(works)
{
    for (int i = 0; i < 5; i++)
        work();
#ifdef RESOLVERS
    printf("%d\n", sixfold(7));
#endif
}

/* Of own_hooks.c: its next hook jumps there. */
extern sigjmp_buf *volatile way_out __attribute__((weak));

CASE(jumps_out_of_a_hook)
{
    sigjmp_buf here;
    if (!sigsetjmp(here, 0)) {
        way_out = &here;
        work();
    }
    case_works();
}
