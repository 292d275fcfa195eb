/* A library whose inner function is named by -DINNER, so that two builds have one layout. */
#include "spin.h"

#ifndef INNER
#define INNER inner
#endif

FUNCTION static void INNER(long milliseconds)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
    spin(milliseconds);
    STAY();
}

void plugin_run(long milliseconds)
{
    INNER(milliseconds);
    STAY();
}
