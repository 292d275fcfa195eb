/* Heat spreading over a plate, by Jacobi steps on strips of rows: one strip for each MPI rank.
 *
 *   mpirun -n 2 ./heat [SIZE [STEPS]]
 *
 * The burner heats rank 0's strip only, so the other ranks wait for it a little in every step. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* Keeps the small functions in the trace, as if each had a file of its own. */
#define SEPARATE __attribute__((noinline))

#define MAX_SIZE 20000
#define CHECK_EVERY 10

struct strip {
    int size; /* columns, and the rows of the whole plate */
    int rows; /* its own; a halo row lies above and below */
    int first_row;
    int above, below; /* ranks */
    double *old, *new;
};

static double *row_of(double *cells, const struct strip *strip, int row)
{
    return cells + (size_t)row * (size_t)strip->size;
}

static SEPARATE struct strip make_strip(int size, int rank, int ranks)
{
    struct strip strip = {.size = size,
                          .first_row = size * rank / ranks,
                          .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                          .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
    strip.rows = size * (rank + 1) / ranks - strip.first_row;
    size_t cells = (size_t)(strip.rows + 2) * (size_t)size;
    strip.old = calloc(cells, sizeof(double));
    strip.new = calloc(cells, sizeof(double));
    if (!strip.old || !strip.new) {
        fputs("heat: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
    return strip;
}

static SEPARATE void exchange_halos(struct strip *strip)
{
    MPI_Request requests[4];
    int size = strip->size;
    double *cells = strip->old;
    MPI_Irecv(row_of(cells, strip, 0), size, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Irecv(row_of(cells, strip, strip->rows + 1), size, MPI_DOUBLE, strip->below, 1,
              MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(row_of(cells, strip, 1), size, MPI_DOUBLE, strip->above, 1, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Isend(row_of(cells, strip, strip->rows), size, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
              &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
}

static SEPARATE void relax_row(double *restrict new, const double *restrict old, int size)
{
    for (int i = 1; i < size - 1; i++)
        new[i] = 0.25 * (old[i - 1] + old[i + 1] + old[i - size] + old[i + size]);
}

static SEPARATE void insulate_row(double *row, int size)
{
    row[0] = row[1];
    row[size - 1] = row[size - 2];
}

static SEPARATE void relax(struct strip *strip)
{
    for (int row = 1; row <= strip->rows; row++) {
        relax_row(row_of(strip->new, strip, row), row_of(strip->old, strip, row), strip->size);
        insulate_row(row_of(strip->new, strip, row), strip->size);
    }
}

static SEPARATE void heat_row(double *row, int size)
{
    for (int i = size / 4; i < 3 * size / 4; i++)
        row[i] += 0.5 / (1 + row[i] * row[i] / 100);
}

static SEPARATE void burn(struct strip *strip)
{
    for (int row = 1; row <= strip->rows; row++)
        if (strip->first_row + row <= strip->size / 4 + 1)
            heat_row(row_of(strip->new, strip, row), strip->size);
}

static SEPARATE double sum_row(const double *row, int size)
{
    double sum = 0;
    for (int i = 0; i < size; i++)
        sum += row[i];
    return sum;
}

static SEPARATE double mean_temperature(struct strip *strip)
{
    double own = 0, all = 0;
    for (int row = 1; row <= strip->rows; row++)
        own += sum_row(row_of(strip->old, strip, row), strip->size);
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return all / strip->size / strip->size;
}

static SEPARATE void time_step(struct strip *strip)
{
    exchange_halos(strip);
    relax(strip);
    burn(strip);
    double *spare = strip->old;
    strip->old = strip->new;
    strip->new = spare;
}

static SEPARATE double solve(struct strip *strip, long steps)
{
    double mean = 0;
    for (long step = 1; step <= steps; step++) {
        time_step(strip);
        if (step % CHECK_EVERY == 0 || step == steps)
            mean = mean_temperature(strip);
    }
    return mean;
}

/* 0 if `text` is no number. */
static long number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    return *end ? 0 : value;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long size = argc > 1 ? number(argv[1]) : 640, steps = argc > 2 ? number(argv[2]) : 5000;
    if (argc > 3 || size < 4 || size < ranks || size > MAX_SIZE || steps < 1) {
        if (rank == 0)
            fprintf(stderr, "usage: heat [SIZE [STEPS]]; SIZE is 4 to %d, and at least the ranks\n",
                    MAX_SIZE);
        MPI_Finalize();
        return 2;
    }

    struct strip strip = make_strip((int)size, rank, ranks);
    double mean = solve(&strip, steps);
    if (rank == 0)
        printf("mean temperature after %ld steps: %.9f\n", steps, mean);
    free(strip.old);
    free(strip.new);
    MPI_Finalize();
    return 0;
}
