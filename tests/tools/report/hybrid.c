/* MPI with OpenMP. Each argument adds something that the efficiencies or the threads' numbers have
 * to see through. Work is a sleep. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#define WORK(name)                                                                                 \
    TRACED static void name(unsigned us)                                                           \
    {                                                                                              \
        usleep(us);                                                                                \
        sink++;                                                                                    \
    }

static _Thread_local volatile int sink;
static char **arguments;

WORK(read_input)
WORK(even_kernel)
WORK(on_thread_1)
WORK(on_thread_2)
WORK(on_thread_3)
WORK(on_another_thread)

static bool has(const char *word)
{
    for (char **argument = arguments; *argument; argument++)
        if (strcmp(*argument, word) == 0)
            return true;
    return false;
}

static void *bystander(void *started)
{
    on_another_thread(1);
    pthread_barrier_wait(started);
    pause();
    return NULL;
}

static void start_bystander(void)
{
    static pthread_barrier_t started;
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, bystander, &started);
    pthread_barrier_wait(&started);
}

TRACED static void step(void)
{
#pragma omp parallel num_threads(4)
    {
        int number = omp_get_thread_num();
        even_kernel(10000);
        if (number == 1)
            on_thread_1(1);
        if (number == 2)
            on_thread_2(has("slow") ? 60000 : 1);
        if (number == 3)
            on_thread_3(1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    arguments = argv + 1;
    if (has("late")) {
#pragma omp parallel num_threads(4)
        read_input(20000);
        const char *rank = getenv("OMPI_COMM_WORLD_RANK");
        read_input(rank && *rank == '1' ? 300000 : 1);
    }
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (has("bystander"))
        start_bystander();
#ifdef __clang__
    if (has("nowait")) {
#pragma omp target nowait
        sink++;
#pragma omp taskwait
    }
#endif
    for (int i = 0; i < 4 && !has("idle"); i++)
        step();
    if (has("nested")) {
        omp_set_max_active_levels(2);
#pragma omp parallel num_threads(4)
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1)
            on_another_thread(1000);
        step();
    }
    if (has("crash"))
        raise(SIGSEGV);
    return MPI_Finalize();
}
