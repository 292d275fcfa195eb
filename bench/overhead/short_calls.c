/* A tree of short calls that do real work: a leaf takes about 50 ns. argv[1] is the number of
 * steps. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define CELLS 256
#define PARTICLES 16

static double position[CELLS][PARTICLES], speed[CELLS][PARTICLES];

APART static double force(const double *others, double x)
{
    double sum = 0;
    for (int i = 0; i < PARTICLES; i++)
        sum += (others[i] - x) / sqrt(1 + (others[i] - x) * (others[i] - x));
    return sum;
}

APART static void accelerate(int cell, int particle)
{
    double x = position[cell][particle];
    speed[cell][particle] +=
        1e-3 * (force(position[cell], x) + force(position[(cell + 1) % CELLS], x));
}

APART static void advance_cell(int cell)
{
    for (int particle = 0; particle < PARTICLES; particle++)
        accelerate(cell, particle);
    for (int particle = 0; particle < PARTICLES; particle++)
        position[cell][particle] += 1e-3 * speed[cell][particle];
}

APART static double step(void)
{
    for (int cell = 0; cell < CELLS; cell++)
        advance_cell(cell);
    return position[0][0];
}

int main(int argc, char **argv)
{
    for (int i = 0; i < CELLS * PARTICLES; i++)
        position[i / PARTICLES][i % PARTICLES] = sin(i);
    double sum = 0;
    for (long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 8000; steps > 0; steps--)
        sum += step();
    printf("%g\n", sum);
    return 0;
}
