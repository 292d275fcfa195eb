/* A time loop of three phases, one of which takes most of the time. tune.ini lets the run find out
 * which, and trace that one:
 *
 *   tracefit cc clang -O2 -g phases.c -o phases -lm
 *   TRACEFIT_CONFIG=tune.ini ./phases
 *
 * The run rewrites tune.ini, so work on a copy of this folder. */
#include <math.h>
#include <stdio.h>

/* Keeps the small functions in the trace, as if each had a file of its own. */
#define SEPARATE __attribute__((noinline))

#define SIZE 256
#define STEPS 200

static double grid[SIZE][SIZE];

static SEPARATE void mix(int step)
{
    grid[1 + step % (SIZE - 2)][SIZE / 2] += 100;
}

static SEPARATE void relax_row(int row)
{
    for (int i = 1; i < SIZE - 1; i++)
        grid[row][i] =
            cbrt(grid[row - 1][i] + grid[row + 1][i] + grid[row][i - 1] + grid[row][i + 1] + 1);
}

static SEPARATE void relax(void)
{
    for (int row = 1; row < SIZE - 1; row++)
        relax_row(row);
}

static SEPARATE double measure(void)
{
    double sum = 0;
    for (int i = 0; i < SIZE; i++)
        sum += grid[i][i];
    return sum;
}

static SEPARATE double timestep(int step)
{
    mix(step);
    relax();
    return measure();
}

int main(void)
{
    double total = 0;
    for (int step = 0; step < STEPS; step++)
        total += timestep(step);
    printf("%.6f\n", total);
    return 0;
}
