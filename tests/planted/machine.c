/* Files, memory and CPUs. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "planted.h"

#define STEPS 50
#define BLOCK (64 << 10)

static char block[4 * BLOCK];
static void *volatile kept;

TRACED static void advance(long us)
{
    nap(us);
}

TRACED static void agree(void)
{
    fill();
    MPI_Barrier(MPI_COMM_WORLD);
    sink++;
}

/* The child ends with its parent. */
INLINED bool is_child(void)
{
    if (fork() != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return true;
}

TRACED static void write_fields(FILE *file, size_t size)
{
    fwrite(block, 1, size, file);
    fflush(file);
    sink++;
}

/* Rank 1 writes the fields of all, through a compressor that cannot keep up. */
TRACED static void slow_reader(void)
{
    int ends[2] = {-1, -1};
    if (rank == 1 && pipe(ends) == 0 && is_child()) {
        close(ends[1]);
        while (read(ends[0], block, BLOCK) > 0)
            nap(5000);
        _exit(0);
    }
    FILE *file = rank == 1 ? fdopen(ends[1], "w") : NULL;
    for (int step = 0; step < STEPS; step++) {
        advance(planted ? 8000 : 20000);
        if (file)
            write_fields(file, planted ? sizeof block : 100);
        agree();
    }
}

TRACED static void read_boundary(int file)
{
    sink += read(file, block, 100) > 0;
}

/* Each rank reads what another program feeds it, slowly or well ahead. */
TRACED static void slow_writer(void)
{
    int ends[2] = {-1, -1};
    if (pipe(ends) == 0 && is_child()) {
        for (int step = 0; step < STEPS && write(ends[1], block, 100) > 0; step++)
            if (planted)
                nap(30000);
        _exit(0);
    }
    advance(100000);
    for (int step = 0; step < STEPS; step++) {
        read_boundary(ends[0]);
        advance(planted ? 4000 : 20000);
        agree();
    }
}

TRACED static void save_particles(MPI_File file, int pieces, int size)
{
    for (int i = 0; i < pieces; i++)
        MPI_File_write_at(file, (MPI_Offset)(ranks * i + rank) * size, block, size, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    sink++;
}

TRACED static void small_writes(void)
{
    MPI_File file;
    char name[64];
    snprintf(name, sizeof name, "/dev/shm/particles-%d", (int)getppid());
    MPI_File_open(MPI_COMM_WORLD, name,
                  MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    for (int step = 0; step < 10; step++) {
        advance(planted ? 5000 : 100000);
        save_particles(file, planted ? 40000 : 1, planted ? 64 : BLOCK);
        agree();
    }
    MPI_File_close(&file);
}

/* It takes far more than any other, and gets the page faults that a leak causes. */
TRACED static void smooth(void)
{
    free(kept = memset(malloc(4 << 20), 1, 4 << 20));
}

TRACED static void remember(void)
{
    for (int i = 0; i < 256; i++)
        kept = memset(malloc(4000), 1, 4000);
}

/* The twin takes as much, in the first third of its run. */
TRACED static void history(void)
{
    for (int step = 0; step < STEPS; step++) {
        smooth();
        for (int i = 0; i < (planted ? 1 : step < STEPS / 3 ? 3 : 0); i++)
            remember();
        advance(25000);
        agree();
    }
}

TRACED static void *map_halo(size_t size)
{
    void *halo =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    sink++;
    return halo;
}

TRACED static void sort_cells(void)
{
    munmap(mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           2 << 20);
    sink++;
}

TRACED static void mappings(void)
{
    for (int step = 0; step < STEPS; step++) {
        sort_cells();
        void *halo = map_halo(1 << 20);
        advance(25000);
        if (!planted || rank != 2)
            munmap(halo, 1 << 20);
        agree();
    }
}

TRACED static void compute(long us)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 20000; i++)
            sink++;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < us);
}

/* Binds the caller to one of the CPUs that it has. */
INLINED void bind_to(int which)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && which-- != 0)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* The twins are so short that a moment of noise on one CPU would be an imbalance. */
INLINED void end_step(void)
{
    if (!planted)
        advance(200000);
    agree();
}

/* Long steps, so that ranks which share a CPU are at work together. */
INLINED void compute_steps(long us)
{
    for (int step = 0; step < 4; step++) {
        compute(us);
        end_step();
    }
}

TRACED static void one_core(void)
{
    bind_to(planted ? 0 : rank);
    compute_steps(80000);
}

/* As mpirun binds a rank to a core, and knows nothing of its threads. */
TRACED static void bound_threads(void)
{
    bind_to(rank);
    for (int step = 0; step < 4; step++) {
#pragma omp parallel num_threads(planted ? 4 : 1)
        compute(50000);
        end_step();
    }
}

INLINED void start_hogs(int count)
{
    for (int i = 0; i < count; i++)
        if (is_child())
            for (;;)
                sink++;
}

TRACED static void shared_host(void)
{
    bind_to(rank);
    start_hogs(planted ? 2 : 0);
    compute_steps(60000);
}

/* Only rank 1 suffers, and the other waits for it. */
TRACED static void stray_process(void)
{
    bind_to(rank);
    start_hogs(planted && rank == 1 ? 3 : 0);
    compute_steps(50000);
}

int main(int argc, char **argv)
{
    static const struct planted_case cases[] = {
        {"slow_reader", slow_reader},     {"slow_writer", slow_writer},
        {"small_writes", small_writes},   {"history", history},
        {"mappings", mappings},           {"one_core", one_core},
        {"bound_threads", bound_threads}, {"shared_host", shared_host},
        {"stray_process", stray_process}};
    return run_case(argc, argv, cases);
}
