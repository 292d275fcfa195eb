/* ranks CASE planted|healthy: takes steps until the file "stop" appears. The planted one goes wrong
 * in step FAULT. Rank 0 prints "ready" just before that step. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FAULT 5
#define LARGE (1 << 17)
#define OWN __attribute__((noinline)) static void

static int rank, ranks, left, right;
static MPI_Comm copy;
static double out[LARGE], in[LARGE];
static volatile int done; /* so that no call is a tail call */

OWN norm(void)
{
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    done++;
}

OWN wrong_tag(bool fault)
{
    MPI_Request requests[2];
    MPI_Irecv(in, 1, MPI_DOUBLE, right, 7, MPI_COMM_WORLD, requests);
    MPI_Isend(out, 1, MPI_DOUBLE, left, fault && rank == 1 ? 40007 : 7, MPI_COMM_WORLD,
              requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    norm();
}

OWN wrong_comm(bool fault)
{
    MPI_Sendrecv(out, 1, MPI_DOUBLE, rank == 0 ? 2 : MPI_PROC_NULL, 3, in, 1, MPI_DOUBLE,
                 rank == 2 ? 0 : MPI_PROC_NULL, 3, fault && rank == 2 ? copy : MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    done++;
}

OWN wrong_peer(bool fault)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_DOUBLE, fault ? 2 : 1, 4, copy);
    else if (rank == 1)
        MPI_Recv(in, 1, MPI_DOUBLE, 0, 4, copy, MPI_STATUS_IGNORE);
    norm();
}

/* It has more requests than a call has room for. */
OWN many_requests(bool fault)
{
    MPI_Request requests[40];
    for (int tag = 0; tag < 20; tag++) {
        MPI_Irecv(in + tag, 1, MPI_DOUBLE, right, tag, MPI_COMM_WORLD, requests + tag);
        MPI_Issend(out, 1, MPI_DOUBLE, left, fault && rank == 1 && tag == 13 ? 31 : tag,
                   MPI_COMM_WORLD, requests + 20 + tag);
    }
    MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
    done++;
}

OWN endless_loop(bool fault)
{
    for (volatile bool again = fault && rank == 2; again;) {
    }
    norm();
}

OWN empty_pipe(bool fault)
{
    int ends[2];
    if (fault && rank == 1 && pipe(ends) == 0)
        done += (int)read(ends[0], in, 1);
    if (rank)
        MPI_Send(out, 1, MPI_DOUBLE, 0, rank, MPI_COMM_WORLD);
    for (int i = 1; !rank && i < ranks; i++)
        MPI_Recv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    norm();
}

OWN all_send(bool fault)
{
    bool sends_first = fault || rank;
    if (sends_first)
        MPI_Send(out, LARGE, MPI_DOUBLE, right, 1, MPI_COMM_WORLD);
    MPI_Recv(in, LARGE, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!sends_first)
        MPI_Send(out, LARGE, MPI_DOUBLE, right, 1, MPI_COMM_WORLD);
    done++;
}

/* Rank 0 only waits for the two others. */
OWN both_receive(bool fault)
{
    if (rank == 1 && !fault)
        MPI_Send(out, 1, MPI_DOUBLE, 2, 9, MPI_COMM_WORLD);
    if (rank)
        MPI_Recv(in, 1, MPI_DOUBLE, 3 - rank, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2)
        MPI_Send(out, 1, MPI_DOUBLE, 1, 9, MPI_COMM_WORLD);
    norm();
}

/* Each tests two requests in turn, one of which is long complete. */
OWN all_poll(bool fault)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Irecv(in, 1, MPI_DOUBLE, left, 2, MPI_COMM_WORLD, requests);
    if (!fault)
        MPI_Isend(out, 1, MPI_DOUBLE, right, 2, MPI_COMM_WORLD, requests + 1);
    for (int first = 0, second = 0; !first || !second; usleep(200)) {
        MPI_Test(requests, &first, MPI_STATUS_IGNORE);
        MPI_Test(requests + 1, &second, MPI_STATUS_IGNORE);
    }
}

OWN skipped(bool fault)
{
    if (!(fault && rank == 1))
        MPI_Barrier(copy);
    done++;
}

OWN other_collective(bool fault)
{
    if (fault && rank == 2)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(out, in, LARGE, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    done++;
}

OWN lone_split(bool fault)
{
    MPI_Comm part;
    if (!fault || rank == 0) {
        MPI_Comm_split(copy, 0, rank, &part);
        MPI_Comm_free(&part);
    }
    done++;
}

OWN one_too_many(bool fault)
{
    if (fault && rank == 0)
        MPI_Probe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    done++;
}

/* Until the file "go-N" appears, for N from 1. */
OWN held_up(bool fault)
{
    static int step, times;
    (void)fault;
    if (++step % FAULT == 0 && times < 2) {
        char name[16];
        snprintf(name, sizeof name, "go-%d", ++times);
        while (rank == 1 && access(name, F_OK) != 0)
            usleep(10000);
    }
    norm();
}

/* Rank 2 waits while the others are at work. */
OWN idle_rank(bool fault)
{
    static int step;
    (void)fault;
    for (step++; step == FAULT && rank < 2; usleep(10000))
        MPI_Sendrecv(out, 1, MPI_DOUBLE, 1 - rank, 0, in, 1, MPI_DOUBLE, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
        #name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*step)(bool);
    } cases[] = {CASE(wrong_tag),    CASE(wrong_comm), CASE(wrong_peer),       CASE(many_requests),
                 CASE(endless_loop), CASE(empty_pipe), CASE(all_send),         CASE(both_receive),
                 CASE(all_poll),     CASE(skipped),    CASE(other_collective), CASE(lone_split),
                 CASE(one_too_many), CASE(held_up),    CASE(idle_rank)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "solver");
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    size_t which = 0;
    while (strcmp(cases[which].name, argv[1]) != 0)
        which++;
    bool planted = strcmp(argv[2], "planted") == 0;
    for (int step = 0, stop = 0; !stop; step++) {
        if (step == FAULT - 1 && rank == 0) {
            puts("ready");
            fflush(stdout);
        }
        cases[which].step(planted && step == FAULT);
        if (planted && step == FAULT &&
            (cases[which].step == one_too_many || cases[which].step == lone_split))
            break;
        usleep(10000);
        stop = rank == 0 && access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
