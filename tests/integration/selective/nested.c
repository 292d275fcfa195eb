/* Four steps of three solves of three sweeps, and one solve before each step. A sweep has as many
 * leaves as its digits say: 231 for the first sweep of the third solve of the second step, and 1 to
 * 3 outside the steps. The argument says how the steps run. */
#include <string.h>
#include <tracefit.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#define JUMPS __attribute__((noinline))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define JUMPS __attribute__((noipa))
#endif

static volatile int sink;

static KEEP void leaf(void)
{
    sink = 1;
}

static KEEP void sweep(int leaves)
{
    for (int i = 0; i < leaves; i++)
        leaf();
}

KEEP void solve(int number)
{
    for (int i = 1; i <= 3; i++)
        sweep(10 * number + i);
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

void solve_again(int number) __attribute__((alias("solve")));

static KEEP void solves(int number)
{
    for (int i = 1; i <= 3; i++)
        solve(10 * number + i);
}

static KEEP void step(int number)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
    solves(number);
}

static JUMPS void jumping_step(int number)
{
    sink = number;
    solves(number);
}

/* The next step runs between the first solve and the second. */
static KEEP void recursive_step(int number) // NOLINT(misc-no-recursion)
{
    solve(10 * number + 1);
    if (number < 4)
        recursive_step(number + 1);
    solve(10 * number + 2);
}

static KEEP void start_timer(const char *name)
{
    tracefit_begin(name);
}

static KEEP void timed_step(int number)
{
    start_timer("timed step");
    for (int i = 1; i <= 3; i++) {
        start_timer("timed solve");
        solve(10 * number + i);
        tracefit_end("timed solve");
    }
    tracefit_end("timed step");
}

#ifdef WITH_MPI
static KEEP void combine(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)count, (void)type;
    solves(*(int *)out);
}

static KEEP void reducing_step(int number)
{
    MPI_Op operation;
    int in = 0;
    MPI_Op_create(combine, 1, &operation);
    MPI_Reduce_local(&in, &number, 1, MPI_INT, operation);
    MPI_Op_free(&operation);
}
#endif

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    for (int number = 1; number <= 4; number++) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
        solve(0);
        if (strcmp(how, "jump") == 0)
            jumping_step(number);
        else if (strcmp(how, "timed") == 0)
            timed_step(number);
#ifdef WITH_MPI
        else if (strcmp(how, "reduce") == 0)
            reducing_step(number);
#endif
        else if (strcmp(how, "recursive") != 0)
            step(number);
        else if (number == 1)
            recursive_step(number);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
