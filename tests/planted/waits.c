/* Ranks that wait for each other. Each twin does the same work without the waiting. */
#include "planted.h"

#define STEPS 48
#define WORLD MPI_COMM_WORLD
#define CHATTER 64
#define LARGE (8 << 20)

static char outgoing[LARGE], incoming[LARGE];

#define WORK(name)                                                                                 \
    TRACED static void name(long us)                                                               \
    {                                                                                              \
        nap(us);                                                                                   \
        sink += __LINE__;                                                                          \
    }

WORK(assemble)
WORK(relax)
WORK(refine)
WORK(push_particles)
WORK(prepare)
WORK(write_log)
WORK(sweep)

TRACED static void residual(void)
{
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    sink++;
}

/* With `count` messages to each neighbour in a line. */
TRACED static void halo(int count)
{
    MPI_Request requests[4 * CHATTER], *next = requests;
    for (int peer = rank - 1; peer <= rank + 1; peer += 2)
        for (int i = 0; i < count && peer >= 0 && peer < ranks; i++) {
            MPI_Irecv(&incoming[next - requests], 1, MPI_BYTE, peer, i, WORLD, next);
            MPI_Isend(outgoing, 1, MPI_BYTE, peer, i, WORLD, next + 1);
            next += 2;
        }
    MPI_Waitall((int)(next - requests), requests, MPI_STATUSES_IGNORE);
    sink++;
}

/* The time for `us` on each rank, and `extra` more where it is `heavy`: one rank in `one_in`. */
static long load(long us, long extra, bool heavy, int one_in)
{
    return us + (planted ? extra * heavy : extra / one_in);
}

static void heavy_rank(void)
{
    for (int step = 0; step < STEPS; step++) {
        relax(load(8000, 16000, rank == 2, ranks));
        assemble(9000);
        fill();
        residual();
    }
}

static void heavy_corner(void)
{
    for (int step = 0; step < STEPS; step++) {
        assemble(10000);
        refine(load(3000, 20000, rank >= 12, 4));
        fill();
        MPI_Barrier(WORLD);
    }
}

/* So many messages that a small buffer has them in its windows only. */
static void hot_spot(void)
{
    for (int step = 0; step < STEPS; step++) {
        push_particles(load(6000, 24000, rank == step % ranks, ranks));
        assemble(9000);
        residual();
        halo(CHATTER / 2);
    }
}

static void dice(void)
{
    for (unsigned step = 0; step < STEPS; step++) {
        assemble(11000);
        refine(load(4000, 24000, (step * 2654435761U >> 7) % 4 == (unsigned)rank % 4, 4));
        fill();
        MPI_Allgather(outgoing, 8, MPI_BYTE, incoming, 8, MPI_BYTE, WORLD);
    }
}

static void neighbours(void)
{
    for (int step = 0; step < STEPS; step++) {
        relax(load(5000, 20000, rank == 5, ranks));
        assemble(9000);
        fill();
        halo(1);
    }
}

static void front(void)
{
    for (int step = 0; step < STEPS; step++) {
        assemble(9000);
        push_particles(load(5000, 24000, rank == step * ranks / STEPS, ranks));
        fill();
        halo(1);
    }
}

static void producer(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank == 0) {
            prepare(planted ? 24000 : 100);
            MPI_Send(outgoing, 64, MPI_BYTE, 1, 0, WORLD);
        } else {
            MPI_Recv(incoming, 64, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
        relax(10000);
        fill();
    }
}

static void pollers(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1) {
            prepare(planted ? 18000 : 100);
            for (int peer = 0; peer < ranks; peer++)
                if (peer != rank)
                    MPI_Send(outgoing, 64, MPI_BYTE, peer, 0, WORLD);
        } else {
            MPI_Request request;
            MPI_Irecv(incoming, 64, MPI_BYTE, 1, 0, WORLD, &request);
            for (int done = 0; !done;)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        assemble(14000);
        fill();
        residual();
    }
}

static void logger(void)
{
    for (int step = 0; step < STEPS; step++) {
        relax(10000);
        fill();
        if (rank == 0) {
            MPI_Ssend(outgoing, 64, MPI_BYTE, 1, 0, WORLD);
        } else {
            write_log(planted ? 24000 : 100);
            MPI_Recv(incoming, 64, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* All ranks have the same totals. Odd ones should receive first. */
static void wrong_order(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank % 2 == 0)
            MPI_Send(outgoing, 64 << 10, MPI_BYTE, rank + 1, 0, WORLD);
        else if (planted)
            relax(16000);
        if (rank % 2)
            MPI_Recv(incoming, 64 << 10, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank % 2 == 0 || !planted)
            relax(16000);
        assemble(5000);
        fill();
        residual();
    }
}

static void token(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (planted && (step || rank))
            MPI_Recv(incoming, 1, MPI_BYTE, (rank + ranks - 1) % ranks, 0, WORLD,
                     MPI_STATUS_IGNORE);
        write_log(planted ? 5000 : 20000);
        if (planted && (step < STEPS - 1 || rank < ranks - 1))
            MPI_Send(outgoing, 1, MPI_BYTE, (rank + 1) % ranks, 0, WORLD);
        fill();
    }
}

static void in_order(void)
{
    for (int step = 0; step < STEPS; step++) {
        assemble(planted ? 3000 : 15000);
        fill();
        for (int turn = 0; turn < (planted ? ranks : 1); turn++) {
            if (turn == rank || !planted)
                write_log(8000);
            MPI_Barrier(WORLD);
        }
    }
}

/* On a square of four by four. */
static void wavefront(void)
{
    for (int step = 0; step < STEPS; step++) {
        assemble(planted ? 8000 : 25000);
        for (int gap = 1; planted && gap <= 4; gap *= 4)
            if (rank / gap % 4 > 0)
                MPI_Recv(incoming, 8, MPI_BYTE, rank - gap, 0, WORLD, MPI_STATUS_IGNORE);
        sweep(4000);
        for (int gap = 1; planted && gap <= 4; gap *= 4)
            if (rank / gap % 4 < 3)
                MPI_Send(outgoing, 8, MPI_BYTE, rank + gap, 0, WORLD);
        fill();
        residual();
    }
}

TRACED static void send_cells(int count, int bytes)
{
    for (int i = 0; i < count; i++)
        MPI_Sendrecv(outgoing, bytes, MPI_BYTE, rank ^ 1, 0, incoming, bytes, MPI_BYTE, rank ^ 1, 0,
                     WORLD, MPI_STATUS_IGNORE);
    sink++;
}

TRACED static void dot_products(int count, int length)
{
    for (int i = 0; i < count; i++)
        MPI_Allreduce(outgoing, incoming, length, MPI_DOUBLE, MPI_SUM, WORLD);
    sink++;
}

TRACED static void transpose(int count, int bytes)
{
    for (int i = 0; i < count; i++)
        MPI_Alltoall(outgoing, bytes / ranks, MPI_BYTE, incoming, bytes / ranks, MPI_BYTE, WORLD);
    sink++;
}

#define EXCHANGE(name, faulty, sound)                                                              \
    static void name(void)                                                                         \
    {                                                                                              \
        memset(outgoing, 0, LARGE);                                                                \
        for (int step = 0; step < STEPS; step++) {                                                 \
            relax(planted ? 1000 : 15000);                                                         \
            fill();                                                                                \
            planted ? (faulty) : (sound);                                                          \
        }                                                                                          \
    }

EXCHANGE(cell_by_cell, send_cells(200, 8), send_cells(1, 1600))
EXCHANGE(many_sums, dot_products(100, 1), dot_products(1, 100))
EXCHANGE(whole_field, send_cells(8, LARGE), send_cells(1, 1024))
EXCHANGE(all_to_all, transpose(5, LARGE), transpose(1, 1024))

int main(int argc, char **argv)
{
    static const struct planted_case cases[] = {
        {"heavy_rank", heavy_rank}, {"heavy_corner", heavy_corner},
        {"hot_spot", hot_spot},     {"dice", dice},
        {"neighbours", neighbours}, {"front", front},
        {"producer", producer},     {"pollers", pollers},
        {"logger", logger},         {"wrong_order", wrong_order},
        {"token", token},           {"in_order", in_order},
        {"wavefront", wavefront},   {"cell_by_cell", cell_by_cell},
        {"many_sums", many_sums},   {"whole_field", whole_field},
        {"all_to_all", all_to_all}};
    return run_case(argc, argv, cases);
}
