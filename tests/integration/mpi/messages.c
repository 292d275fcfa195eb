/* Every way to send, receive and complete. Unless a case says otherwise, rank 0 sends to rank 1,
 * and no two messages have the same size. */
#include <unistd.h>

#include "program.h"

#define BIG 100000

static char out[BIG], in[8][BIG];

static void blocking(void)
{
    static char space[1000];
    MPI_Buffer_attach(space, sizeof space);
    MPI_Datatype triple;
    MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    if (rank == 0) {
        MPI_Send(out, 1, MPI_DOUBLE, 1, 1, WORLD);
        MPI_Bsend(out, 2, MPI_BYTE, 1, 2, WORLD);
        MPI_Ssend(out, 2, triple, 1, 3, WORLD);
        MPI_Send(NULL, 0, MPI_INT, 1, 4, WORLD);
    } else {
        MPI_Recv(in, 9, MPI_DOUBLE, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 9, MPI_BYTE, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 9, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Probe(0, 4, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 9, MPI_INT, 0, 4, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(out, 5 + rank, MPI_BYTE, other, 5, in, 9, MPI_BYTE, other, 5, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 7, MPI_BYTE, rank, 6, rank, 6, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, in, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&triple);
}

static void persistent(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int i = 0; i < 3; i++)
        if (rank == 0)
            MPI_Send_init(out, i == 2 ? BIG : 1 + i, MPI_BYTE, 1, 7, WORLD, &requests[i]);
        else
            MPI_Recv_init(in[i], BIG, MPI_BYTE, i == 1 ? MPI_ANY_SOURCE : 0, 7, WORLD,
                          &requests[i]);
    for (int round = 0; round < 4; round++) {
        MPI_Start(requests);
        MPI_Startall(2, requests + 1);
        MPI_Waitall(3, requests, statuses);
        MPI_Waitall(3, requests, statuses);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}

/* The probes match in one order, and the receives follow in another. */
static void matched(void)
{
    for (int i = 1; rank == 0 && i <= 3; i++)
        MPI_Send(out, i, MPI_BYTE, 1, 0, WORLD);
    if (rank == 0)
        return;
    MPI_Message first, second;
    MPI_Request request;
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, MPI_STATUS_IGNORE);
    for (int found = 0; !found;)
        MPI_Improbe(0, 0, WORLD, &found, &second, MPI_STATUS_IGNORE);
    MPI_Recv(in, 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 9, MPI_BYTE, &second, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 9, MPI_BYTE, &first, MPI_STATUS_IGNORE);
}

static void cancelled(void)
{
    MPI_Request requests[4];
    MPI_Status status;
    if (rank == 1) {
        for (int i = 0; i < 4; i++)
            MPI_Irecv(in[i], 9, MPI_BYTE, i == 3 ? MPI_ANY_SOURCE : 0, 0, WORLD, &requests[i]);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Cancel(&requests[3]);
        MPI_Request_free(&requests[3]);
    }
    MPI_Barrier(WORLD);
    for (int i = 1; rank == 0 && i <= 3; i++)
        MPI_Send(out, i, MPI_BYTE, 1, 0, WORLD);
    if (rank == 1) {
        MPI_Recv(in, 9, MPI_BYTE, 0, 0, WORLD, &status);
        MPI_Cancel(&requests[2]); /* too late */
        MPI_Wait(&requests[2], &status);
        EXPECT(bytes_of(&status) == 2);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    }
}

/* The second receive is freed before anyone can know whose message it will take. */
static void freed(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Issend(out, 1, MPI_BYTE, 1, 0, WORLD, &request);
    } else {
        MPI_Recv(in, 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in[1], 9, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    }
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < 3; i++)
        MPI_Send(out, 5, MPI_BYTE, 1, 0, WORLD);
    for (int i = 0; rank == 1 && i < 2; i++)
        MPI_Recv(in, 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void failing(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, WORLD) != MPI_SUCCESS);
    EXPECT(MPI_Recv(in, 1, MPI_BYTE, 99, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    EXPECT(MPI_Bcast(in, 1, MPI_BYTE, 99, WORLD) != MPI_SUCCESS);
    for (int i = 0; rank == 0 && i < 3; i++)
        MPI_Send(out, 8, MPI_BYTE, 1, 0, WORLD);
    if (rank == 1) {
        MPI_Request request;
        EXPECT(MPI_Recv(in, 4, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        MPI_Irecv(in, 4, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
        EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        MPI_Recv(in, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static int errors;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors++;
}

/* Two receives are too small. One is waited for late, and the other is freed. */
static void truncated(void)
{
    for (int i = 0; rank == 0 && i < 7; i++)
        MPI_Send(out, 8, MPI_BYTE, 1, 0, WORLD);
    if (rank == 0)
        return;
    MPI_Request request;
    MPI_Irecv(in[1], 4, MPI_BYTE, 0, 0, WORLD, &request);
    MPI_Recv(in, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Irecv(in[1], 4, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    for (int i = 0; i < 4; i++)
        MPI_Recv(in, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(errors <= 2);
}

/* More receives than a small budget can follow, all cancelled; then messages of one size. */
static void swamped(void)
{
    static MPI_Request requests[1000];
    for (int i = 0; rank == 1 && i < 1000; i++)
        MPI_Irecv(in[0] + i, 1, MPI_BYTE, 0, i == 999, WORLD, &requests[i]);
    for (int i = 1000; rank == 1 && i--;) {
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 5; i++) {
        MPI_Barrier(WORLD);
        if (rank == 0)
            MPI_Send(out, 1, MPI_BYTE, 1, 1, WORLD);
        else
            MPI_Recv(in, 1, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    }
}

/* A wildcard receive takes the first message, and is waited for after all the others. */
static void neglected(void)
{
    MPI_Request request;
    for (int i = 0; rank == 0 && i <= amount; i++)
        MPI_Send(out, i % 100, MPI_BYTE, 1, 0, WORLD);
    if (rank == 0)
        return;
    MPI_Irecv(in[1], 100, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    for (int i = 0; i < amount; i++)
        MPI_Recv(in, 100, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each has a tag of its own, and the last is received first. */
static void reversed(void)
{
    int count = (int)amount;
    MPI_Request *requests = calloc((size_t)count, sizeof(MPI_Request));
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
    for (int i = 0; i < count; i++)
        if (rank == 0)
            MPI_Issend(out, i % 8, MPI_BYTE, 1, i, WORLD, &requests[i]);
        else
            MPI_Irecv(in[0] + 8 * i, 8, MPI_BYTE, 0, count - 1 - i, WORLD, &requests[i]);
    MPI_Waitall(count, requests, ignore);
    free(requests);
}

/* So many receives are alive at once. */
static void crowded(void)
{
    MPI_Request *requests = calloc((size_t)amount, sizeof(MPI_Request));
    for (int i = 0; i < amount; i++)
        MPI_Irecv(in[0] + i, 1, MPI_BYTE, rank, 0, WORLD, &requests[i]);
    for (int i = 0; i < amount; i++)
        MPI_Send(out, 1, MPI_BYTE, rank, 0, WORLD);
    for (int i = 0; i < amount; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(requests);
}

static void polling(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0, index;
    if (rank == 1)
        MPI_Irecv(in, 9, MPI_BYTE, 0, 0, WORLD, &request);
    for (long i = 0; rank == 1 && i < amount; i++)
        MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    for (long i = 0; rank == 1 && i < amount; i++)
        MPI_Iprobe(0, 1, WORLD, &done, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(out, 1, MPI_BYTE, 1, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 0 records nothing of the second and third message. */
static void paused(void)
{
    for (int i = 1; i <= 5; i++) {
        if (rank == 0 && (i == 2 || i == 4))
            MPI_Pcontrol(i == 4);
        if (rank == 0)
            MPI_Send(out, i, MPI_BYTE, 1, 0, WORLD);
        else
            MPI_Recv(in, 9, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
}

static void exchange(int tag, int size)
{
    MPI_Sendrecv(out, size, MPI_BYTE, other, tag, in, BIG, MPI_BYTE, other, tag, WORLD,
                 MPI_STATUS_IGNORE);
}

/* A long wait for the first message, which is the first to be thinned out. */
static void long_wait(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Recv(in, 0, MPI_BYTE, 1, 8, WORLD, MPI_STATUS_IGNORE);
        usleep(100000);
        MPI_Send(out, 77, MPI_BYTE, 1, 9, WORLD);
    } else {
        MPI_Irecv(in, 99, MPI_BYTE, 0, 9, WORLD, &request);
        MPI_Send(out, 0, MPI_BYTE, 0, 8, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < amount; i++)
        exchange(0, 1);
}

/* In these three, a message's size tells the hundredth of the run that it is in. */
static void steady(void)
{
    for (int i = 0; i < amount; i++)
        exchange(0, (int)(100L * i / amount));
}

static void fresh_tags(void)
{
    for (int i = 0; i < amount; i++)
        exchange(i, (int)(100L * i / amount));
}

static void wildcards(void)
{
    for (int i = 0; i < amount; i++) {
        MPI_Request request;
        MPI_Irecv(in, BIG, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
        MPI_Send(out, (int)(100L * i / amount), MPI_BYTE, other, i % 3, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void complete_somehow(uint64_t *seed, int count, MPI_Request *requests)
{
    int way = draw(seed, 8), done = 0, index, indexes[16];
    MPI_Status statuses[16];
    for (int i = count - 1; way < 3 && i >= 0; i--) {
        int chosen = draw(seed, i + 1);
        MPI_Request request = requests[chosen];
        requests[chosen] = requests[i];
        for (done = 0; way == 0 && !done;)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (index = 0; way == 3 && index != MPI_UNDEFINED;)
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    while (way == 4 && !(done && index == MPI_UNDEFINED))
        MPI_Testany(count, requests, &index, &done, statuses);
    while (way == 5 && done != MPI_UNDEFINED)
        (count % 2 ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, indexes, statuses);
    while (way == 6 && !done)
        MPI_Testall(count, requests, &done, statuses);
    if (way == 7)
        MPI_Waitall(count, requests, statuses);
}

/* Around a ring, with every kind of wildcard, and completed in any order. */
static void shuffled(void)
{
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, size = 0;
    uint64_t shared = 1, own = (uint64_t)rank + 2;
    for (int round = 0; round < amount; round++) {
        MPI_Request requests[16];
        int count = 1 + draw(&shared, 8), tags[8], wild = draw(&shared, 2);
        for (int i = 0; i < count; i++) {
            tags[i] = draw(&shared, 3);
            MPI_Irecv(in[i], BIG, MPI_BYTE, wild && draw(&own, 2) ? MPI_ANY_SOURCE : previous,
                      wild && draw(&own, 3) == 0 ? MPI_ANY_TAG : tags[i], WORLD, &requests[i]);
        }
        for (int i = 0; i < count; i++)
            (draw(&own, 4) ? MPI_Isend : MPI_Issend)(out, ++size % 997, MPI_BYTE, next, tags[i],
                                                     WORLD, &requests[count + i]);
        complete_somehow(&own, 2 * count, requests);
        if (round % 4 == 0)
            MPI_Allreduce(MPI_IN_PLACE, in, 1 + round % 50, MPI_INT, MPI_MAX, WORLD);
    }
}

/* The last rank ends the job while the others go on. */
static void aborted(void)
{
    shuffled();
    if (rank == ranks - 1)
        MPI_Abort(WORLD, 7);
    shuffled();
}

/* All kinds of message are under way until the file "stop" appears. */
static void busy(void)
{
    if (rank == 0)
        printf("%d\n", (int)getpid());
    fflush(stdout);
    for (int stop = 0; !stop;) {
        shuffled();
        persistent();
        for (int i = 0; i < 20; i++)
            exchange(5, i % 2 * BIG);
        MPI_Comm copy;
        MPI_Comm_dup(WORLD, &copy);
        stop = access("stop", F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, copy);
        MPI_Comm_free(&copy);
    }
}

#if MPI_VERSION >= 4
static void newer(void)
{
    MPI_Request request;
    MPI_Isendrecv(out, 1, MPI_BYTE, other, 0, in, 1, MPI_BYTE, other, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(in, 2, MPI_BYTE, other, 0, other, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(out, 3, MPI_BYTE, other, 0, in, 9, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce_init(out, in, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    if (rank == 0)
        MPI_Psend_init(out, 2, 50, MPI_BYTE, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 2, 50, MPI_BYTE, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0)
        MPI_Pready_range(0, 1, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    exchange(0, 4);
}
#endif

int main(int argc, char **argv)
{
#define CASE(name) {#name, name, 0}
    static const struct test_case cases[] = {CASE(blocking),
                                             CASE(persistent),
                                             CASE(matched),
                                             CASE(cancelled),
                                             CASE(freed),
                                             CASE(failing),
                                             CASE(truncated),
                                             CASE(swamped),
                                             CASE(neglected),
                                             CASE(reversed),
                                             CASE(crowded),
                                             CASE(polling),
                                             CASE(paused),
                                             CASE(steady),
                                             CASE(long_wait),
                                             CASE(fresh_tags),
                                             CASE(wildcards),
                                             CASE(shuffled),
                                             CASE(aborted),
                                             CASE(busy),
#if MPI_VERSION >= 4
                                             CASE(newer),
#endif
                                             {0}};
    return run_case(argc, argv, cases);
}
