/* Time steps with a planted fault, named by the first argument. Work is a sleep,
 * so that it takes about as long on a busy machine. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

#define TRACED __attribute__((noinline))
#define UNTRACED __attribute__((xray_never_instrument, no_instrument_function))
#define FILLERS_IN_A_STEP 1000

static const char *fault;
static int rank, ranks = 1;
static volatile int sink;

UNTRACED static bool planted(const char *name)
{
    return strcmp(fault, name) == 0;
}

UNTRACED static long now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

UNTRACED static void rest(long us)
{
    for (long end = now_us() + us; (us = end - now_us()) > 0;)
        nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

TRACED static void kernel(long us)
{
    rest(us);
    sink++;
}

TRACED static void other_work(long us)
{
    rest(us);
    sink++;
}

/* Its calls overflow a small buffer. */
TRACED static void filler(void)
{
    sink++;
}

#ifdef WITH_MPI
/* An operation that takes its time inside MPI, as a slow network would. */
UNTRACED static void slow_sum(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(double *)out += *(double *)in;
    rest(80000);
}
#endif

TRACED static void exchange(void)
{
#ifdef WITH_MPI
    double value = 1, sum;
    MPI_Op operation;
    if (planted("transfer")) {
        MPI_Op_create(slow_sum, 1, &operation);
        MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
        MPI_Op_free(&operation);
    } else if (planted("sender") && rank == 0)
        MPI_Recv(&value, 1, MPI_DOUBLE, ranks - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (planted("sender") && rank == ranks - 1)
        MPI_Ssend(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    else if (!planted("sender"))
        MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
    sink++;
}

TRACED static void step(bool last_quarter)
{
    bool last = rank == ranks - 1, late = last && last_quarter;
    for (int i = 0; i < 2; i++)
        kernel(late && planted("slowdown") ? 20000 : 1000);
    other_work(last && (planted("imbalance") || planted("sender")) ? 120000 : 2000);
    for (int i = 0; i < FILLERS_IN_A_STEP; i++)
        filler();
    exchange();
}

#ifdef _OPENMP
TRACED static void threaded_step(void)
{
    if (planted("serial"))
        other_work(120000);
#pragma omp parallel num_threads(4)
    kernel(40000);
}
#endif

int main(int argc, char **argv)
{
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    if (argc != 3)
        return 2;
    fault = argv[1];
    long steps = strtol(argv[2], NULL, 10);
    for (long i = 0; i < steps; i++) {
#ifdef _OPENMP
        threaded_step();
        continue;
#endif
        step(i >= steps * 3 / 4);
    }
    if (planted("crash"))
        raise(SIGSEGV);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
