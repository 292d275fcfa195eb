/* A profiler of the program's own. Its file was never meant to be instrumented. */
#include <setjmp.h>
#include <stdio.h>

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static long entered, left;
sigjmp_buf *volatile way_out;

void __cyg_profile_func_enter(void *function, void *call_site)
{
    entered += function && call_site;
    sigjmp_buf *target = way_out;
    way_out = NULL;
    if (target)
        siglongjmp(*target, 1);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    left += function && call_site;
}

__attribute__((destructor, no_instrument_function)) static void report(void)
{
    printf("%ld entered, %ld left\n", entered, left);
}
