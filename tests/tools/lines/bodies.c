/* One function, with a loop in an OpenMP construct and one in a region of its own. */
#include <tracefit.h>

enum { STEPS = 2000000 };

int main(int argc, char **argv)
{
    double x = argc;
#pragma omp parallel for num_threads(2) reduction(+ : x)
    for (int i = 0; i < STEPS; i++)
        x = x / (i + 1.5) / (x + 2.5) + 1; /* shared */
    tracefit_begin("phase");
    for (int i = 0; i < STEPS; i++)
        x = x / (i + 1.5) / (x + 2.5) + 1; /* named */
    volatile double result = x;
    tracefit_end("phase");
    return result < 0 || !argv;
}
