/* Calls that both post and complete their messages. */
#include "program.h"

static char out[1000], in[1000];

/* Around a ring whose ranks are not those of MPI_COMM_WORLD. A message's size tells its sender and
 * its turn, and its tag puts the two ends of most calls in different bands. */
static void ring(void)
{
    MPI_Comm backwards;
    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    int own = ranks - 1 - rank, next = (own + 1) % ranks, previous = (own + ranks - 1) % ranks;
    for (int i = 0; i < amount; i++)
        MPI_Sendrecv(out, i % 300 * 3 + rank, MPI_BYTE, next, 100 + own / 2, in, sizeof in,
                     MPI_BYTE, previous, 100 + previous / 2, backwards, MPI_STATUS_IGNORE);
}

static void each_way(void)
{
    for (int i = 0; i < amount; i++) {
        MPI_Request request;
        MPI_Sendrecv(out, 1, MPI_BYTE, 0, 0, in, 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, 2, MPI_BYTE, 0, 1, WORLD);
        MPI_Recv(in, 9, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Isend(out, 3, MPI_BYTE, 0, 2, WORLD, &request);
        MPI_Recv(in, 9, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Abort(WORLD, 7);
}

static volatile int sink;

__attribute__((noinline)) int by_tail_call(int peer);
int by_tail_call(int peer)
{
    for (int i = 0; i < peer + 2; i++)
        sink = i;
    return MPI_Send(out, 1, MPI_BYTE, peer, 0, WORLD);
}

__attribute__((noinline)) void by_call(int peer);
void by_call(int peer)
{
    MPI_Recv(in, 9, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < peer + 2; i++)
        sink = i;
}

static void callers(void)
{
    for (int i = 0; i < amount; i++) {
        by_tail_call(rank);
        by_call(rank);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"ring", ring, 0},
                                             {"ring_with_threads", ring, 1},
                                             {"each_way", each_way, 0},
                                             {"callers", callers, 0},
                                             {0}};
    return run_case(argc, argv, cases);
}
