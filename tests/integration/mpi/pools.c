/* Rank 1 keeps many receives posted, and rank 0 sends it messages whose sizes tell them apart. */
#include "program.h"

#define POOL 800
#define SIZES 997

static char out[SIZES], in[POOL + 1][SIZES];
static MPI_Request requests[POOL];

/* The last message of a round is for a blocking receive. Some of the others are cancelled in time,
 * some too late, and all are waited for in any order. */
static void one_round(int pool, uint64_t *shared, uint64_t *own, int rarity)
{
    static int size;
    int tags[POOL + 1] = {0}, is_cancelled[POOL + 1] = {0};
    for (int i = 0; i < pool; i++) {
        tags[i] = draw(shared, 3);
        is_cancelled[i] = !draw(shared, 10);
        if (rank == 1)
            MPI_Irecv(in[i], SIZES, MPI_BYTE, draw(own, rarity) ? 0 : MPI_ANY_SOURCE,
                      draw(own, rarity) ? tags[i] : MPI_ANY_TAG, WORLD, &requests[i]);
    }
    for (int i = 0; rank == 1 && i < pool; i++)
        if (is_cancelled[i])
            MPI_Cancel(&requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i <= pool; i++)
        if (!is_cancelled[i])
            MPI_Send(out, ++size % SIZES, MPI_BYTE, 1, tags[i], WORLD);
    if (rank == 0)
        return;
    MPI_Recv(in[pool], SIZES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    for (int left = pool; left; left--) {
        int chosen = draw(own, left);
        if (!is_cancelled[chosen] && !tags[chosen] && !draw(own, 10))
            MPI_Cancel(&requests[chosen]);
        MPI_Wait(&requests[chosen], MPI_STATUS_IGNORE);
        requests[chosen] = requests[left - 1];
        is_cancelled[chosen] = is_cancelled[left - 1];
        tags[chosen] = tags[left - 1];
    }
}

static void run_rounds(int pool)
{
    static const int rarities[] = {1000000, 200, 2};
    uint64_t shared = 1, own = 2;
    for (int round = 0; round < amount; round++)
        one_round(pool, &shared, &own, rarities[round % 3]);
}

static void large(void)
{
    run_rounds(POOL);
}

static void small(void)
{
    run_rounds(150);
}

static void started_at_once(void)
{
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
    for (int i = 0; i < POOL; i++)
        if (rank == 0)
            MPI_Send_init(out, i, MPI_BYTE, 1, 0, WORLD, &requests[i]);
        else
            MPI_Recv_init(in[i], SIZES, MPI_BYTE, i % 2 ? 0 : MPI_ANY_SOURCE, 0, WORLD,
                          &requests[i]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(POOL, requests);
        MPI_Waitall(POOL, requests, ignore);
    }
    for (int i = 0; i < POOL; i++)
        MPI_Request_free(&requests[i]);
}

/* With a small budget, many tags share a channel. Each has two receives, and the first of every
 * fifth tag is cancelled. */
static void crowded_channels(void)
{
    for (int i = 0; rank == 1 && i < 200; i++)
        MPI_Irecv(in[i], SIZES, MPI_BYTE, 0, i / 2 * 129, WORLD, &requests[i]);
    for (int i = 0; rank == 1 && i < 200; i += 10)
        MPI_Cancel(&requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 200; i++)
        if (rank == 1)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        else if (i % 10)
            MPI_Send(out, i, MPI_BYTE, 1, i / 2 * 129, WORLD);
    for (int i = 0; i < 100; i++)
        if (rank == 1)
            MPI_Recv(in[0], SIZES, MPI_BYTE, 0, i * 129, WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(out, 200 + i, MPI_BYTE, 1, i * 129, WORLD);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"large", large, 0},
                                             {"large_with_threads", large, 1},
                                             {"small", small, 0},
                                             {"small_with_threads", small, 1},
                                             {"started_at_once", started_at_once, 1},
                                             {"crowded_channels", crowded_channels, 0},
                                             {0}};
    return run_case(argc, argv, cases);
}
