/* Messages, collectives and constructors that bypass the layer or fail, and some that only look so.
 * Rank 0 sends to rank 1. Each case is followed by traffic that must keep its arrows. */
#include "bypass.h"

enum { SEEN, BY_SENDER, BY_RECEIVER }; /* who hides it */

/* Of failing.c: the next call that it wraps does its work, and returns an error. */
void fail_next_call(void);

static int in[64];

static void send_step(MPI_Comm comm, int tag, int count, int hidden)
{
    int out[64] = {step};
    CALL(Send, hidden)(out, count, MPI_INT, 1, tag, comm);
}

static void receive_step(MPI_Comm comm, int tag, int hidden)
{
    CALL(Recv, hidden)(in, 64, MPI_INT, 0, tag, comm, MPI_STATUS_IGNORE);
    EXPECT(in[0] == step);
}

static void message(MPI_Comm comm, int tag, int count, int hider)
{
    if (rank == 0)
        STEP(send_step(comm, tag, count, hider == BY_SENDER));
    else
        STEP(receive_step(comm, tag, hider == BY_RECEIVER));
}

/* A rank that is held back goes on well after the other has let it go. */
static void hold_back(int who)
{
    if (rank == who) {
        CALL(Barrier, 1)(WORLD);
        usleep(1000);
    }
}

static void let_go(int who)
{
    if (rank != who)
        CALL(Barrier, 1)(WORLD);
}

/* All are sent before the first is received, so that even wrong arrows would point forwards. */
static void late_messages(int count, const int *hiders, const int *tags, const int *sizes)
{
    hold_back(1);
    for (int i = 0; i < count; i++)
        message(WORLD, tags ? tags[i] : 1, sizes ? sizes[i] : 1, hiders[i]);
    let_go(1);
}

static void one_send(void)
{
    late_messages(4, (int[]){SEEN, BY_SENDER, SEEN, SEEN}, NULL, NULL);
}

static void one_receive(void)
{
    late_messages(4, (int[]){SEEN, BY_RECEIVER, SEEN, SEEN}, NULL, NULL);
}

static void all_sends(void)
{
    late_messages(2, (int[]){BY_SENDER, BY_SENDER}, NULL, NULL);
}

static void all_receives(void)
{
    late_messages(2, (int[]){BY_RECEIVER, BY_RECEIVER}, NULL, NULL);
}

/* In these three the counts agree. */
static void cancel_but_for_size(void)
{
    late_messages(5, (int[]){BY_SENDER, SEEN, SEEN, SEEN, BY_RECEIVER}, NULL,
                  (int[]){1, 1, 1, 2, 2});
}

/* The two tags share a counter in the smallest buffer. */
static void cancel_but_for_tag(void)
{
    late_messages(4, (int[]){BY_SENDER, SEEN, SEEN, BY_RECEIVER}, (int[]){1, 1, 1, 128}, NULL);
}

static void cancel_but_for_time(void)
{
    message(WORLD, 1, 1, BY_SENDER);
    let_go(0);
    hold_back(0);
    message(WORLD, 1, 1, SEEN);
    message(WORLD, 1, 1, BY_RECEIVER);
}

static void waits(void)
{
    for (int i = 0; i < 2000; i++) {
        MPI_Request request;
        begin_step();
        if (rank == 0) {
            send_step(WORLD, 1, 1, 0);
        } else {
            MPI_Irecv(in, 1, MPI_INT, 0, 1, WORLD, &request);
            CALL(Wait, i % 100 != 99)(&request, MPI_STATUS_IGNORE);
        }
        end_step();
    }
}

static void cancellation(void)
{
    MPI_Request request;
    if (rank == 1) {
        MPI_Irecv(in, 1, MPI_INT, 0, 1, WORLD, &request);
        CALL(Cancel, 1)(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CALL(Barrier, 1)(WORLD);
    late_messages(3, (int[]){SEEN, SEEN, SEEN}, NULL, NULL);
}

/* Nothing is hidden. There are 12 whole messages. */
static void unreceived(void)
{
    static MPI_Request requests[5];
    MPI_Comm comms[] = {WORLD, MPI_COMM_NULL};
    MPI_Comm_dup(WORLD, &comms[1]);
    for (int i = 0; i < 12; i++)
        message(comms[i % 2], 1 + i / 2, 1, SEEN);
    for (int i = 0; rank == 0 && i < 12; i++)
        send_step(comms[i % 2], i < 8 ? 1 + i / 4 : 1000 + i, 1, 0);
    if (rank == 0) {
        send_step(WORLD, 5, 1, 0);
        send_step(comms[1], 6, 1, 0);
        return;
    }
    MPI_Irecv(in + 1, 1, MPI_INT, 0, 3, WORLD, &requests[0]);
    MPI_Irecv(in + 2, 1, MPI_INT, 0, 4, WORLD, &requests[1]);
    MPI_Request_free(&requests[1]);
    MPI_Irecv(in + 3, 1, MPI_INT, 0, 5, WORLD, &requests[2]);
    MPI_Irecv(in + 4, 1, MPI_INT, MPI_ANY_SOURCE, 6, comms[1], &requests[3]);
}

static void receive_beside_unreceived(void)
{
    one_receive();
    if (rank == 0)
        send_step(WORLD, 2, 1, 0);
}

static MPI_Comm named_copy(const char *name, int hidden)
{
    MPI_Comm copy;
    CALL(Comm_dup, hidden)(WORLD, &copy);
    CALL(Comm_set_name, hidden)(copy, name);
    return copy;
}

static void broadcast(MPI_Comm comm, int hidden)
{
    in[0] = rank == 0 ? step : -1;
    CALL(Bcast, hidden)(in, 1, MPI_INT, 0, comm);
    EXPECT(in[0] == step);
}

/* The communicator is gone long before the end. */
static void collective(void)
{
    MPI_Comm victim = named_copy("victim", 0);
    for (int i = 0; i < 4; i++)
        STEP(broadcast(victim, rank == 0 && i == 1));
    message(victim, 7, 1, SEEN);
    MPI_Comm_free(&victim);
}

static void collectives_that_cancel(void)
{
    MPI_Comm victim = named_copy("victim", 0);
    for (int i = 0; i < 4; i++) {
        CALL(Barrier, 1)(WORLD);
        usleep(1000);
        STEP(CALL(Barrier, i == 3 * rank)(victim));
    }
    message(victim, 7, 1, SEEN);
}

/* Rank 0's second communicator has the id of rank 1's first, and so have their children. */
static void constructor(void)
{
    MPI_Comm copies[2], children[2];
    for (int i = 0; i < 2; i++)
        copies[i] = named_copy("copy", rank == 0 && i == 0);
    for (int i = 0; i < 2; i++)
        MPI_Comm_split(copies[i], 0, 0, &children[i]);
    hold_back(1);
    for (int i = 0; i < 2; i++) {
        message(copies[i], 1, 1, SEEN);
        message(children[i], 1, 1, SEEN);
    }
    let_go(1);
    for (int i = 0; i < 2; i++) {
        STEP(broadcast(children[i], 0));
        MPI_Comm_free(&copies[i]);
    }
}

/* On three ranks. What they miss adds up to nothing against rank 0. */
static void constructors_that_cancel(void)
{
    static const int missed[] = {1, 0, 2};
    MPI_Comm copies[4];
    for (int i = 0; i < 4; i++)
        copies[i] = named_copy("copy", i < missed[rank]);
    for (int i = 2; i < 4; i++)
        if (rank < 2)
            message(copies[i], 1, 1, SEEN);
    MPI_Finalize();
    exit(0);
}

static void founder(void)
{
    MPI_Group all;
    MPI_Comm comms[2];
    MPI_Comm_group(WORLD, &all);
    for (int i = 0; i < 2; i++)
        CALL(Comm_create_group, rank == 0 && i == 0)(WORLD, all, 0, &comms[i]);
    hold_back(1);
    for (int i = 0; i < 2; i++)
        message(comms[i], 1, 1, SEEN);
    let_go(1);
}

/* The second has the ranks the other way round, and is likely to get the handle of the first. */
static void destructor(void)
{
    MPI_Comm comm = named_copy("first", 0);
    message(comm, 7, 1, SEEN);
    CALL(Comm_free, 1)(&comm);
    CALL(Comm_split, 1)(WORLD, 0, -rank, &comm);
    if (rank == 1)
        STEP(send_step(comm, 7, 1, 0));
    else
        STEP(receive_step(comm, 7, 0));
    CALL(Comm_free, 1)(&comm);
}

/* Each error leaves the numbers in step. Four messages are whole. */
static void harmless_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    EXPECT(MPI_Send(in, -1, MPI_INT, other, 1, WORLD) != MPI_SUCCESS);
    EXPECT(MPI_Irecv(in, -1, MPI_INT, other, 1, WORLD, requests) != MPI_SUCCESS);
    EXPECT(rank == 0 || MPI_Bcast(in, 1, MPI_INT, 99, WORLD) != MPI_SUCCESS);
    message(WORLD, 1, 2, SEEN);
    begin_step();
    for (int i = 0; rank == 0 && i < 3; i++)
        send_step(WORLD, 1, 2, 0);
    if (rank == 1) {
        EXPECT(MPI_Recv(in, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        MPI_Irecv(in, 1, MPI_INT, 0, 1, WORLD, &requests[0]);
        MPI_Irecv(in + 2, 2, MPI_INT, 0, 1, WORLD, &requests[1]);
        int class_;
        MPI_Error_class(MPI_Waitall(2, requests, statuses), &class_);
        EXPECT(class_ == MPI_ERR_IN_STATUS);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    }
    end_step();
    for (int i = 0; i < 2; i++)
        message(WORLD, 1, 2, SEEN);
}

static void failed_send(void)
{
    hold_back(1);
    for (int i = 0; i < 4; i++) {
        if (rank == 0 && i == 1)
            fail_next_call();
        message(WORLD, 1, 1, SEEN);
    }
    let_go(1);
}

static void failed_receive(void)
{
    for (int i = 0; i < 4; i++) {
        if (rank == 1 && i == 1)
            fail_next_call();
        message(WORLD, 1, 1, SEEN);
    }
}

static void failed_wait(void)
{
    for (int i = 0; i < 4; i++) {
        MPI_Request request;
        begin_step();
        if (rank == 0) {
            send_step(WORLD, 1, 1, 0);
        } else {
            MPI_Irecv(in, 1, MPI_INT, 0, 1, WORLD, &request);
            if (i == 1)
                fail_next_call();
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        end_step();
    }
}

static void failed_collective(void)
{
    for (int i = 0; i < 4; i++) {
        if (rank == 1 && i == 1)
            fail_next_call();
        STEP(broadcast(WORLD, 0));
    }
}

/* The root has sent the first, which its partner refuses and then takes past the layer. */
static void refused_collective(void)
{
    MPI_Comm victim = named_copy("victim", 0);
    MPI_Comm_set_errhandler(victim, MPI_ERRORS_RETURN);
    EXPECT(rank == 0 || MPI_Bcast(in, -1, MPI_INT, 0, victim) != MPI_SUCCESS);
    for (int i = 0; i < 3; i++)
        STEP(broadcast(victim, rank == 1 && i == 0));
}

static void failed_constructor(void)
{
    MPI_Comm first, second;
    if (rank == 0)
        fail_next_call();
    EXPECT((MPI_Comm_dup(WORLD, &first) == MPI_SUCCESS) == rank);
    MPI_Comm_dup(WORLD, &second);
    message(second, 1, 1, SEEN);
    STEP(broadcast(second, 0));
}

#if MPI_VERSION >= 4
/* Rank 0 starts the persistent one before the two others, and rank 1 after them. */
static void persistent_order(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[2]);
    if (rank == 0)
        MPI_Start(&requests[2]);
    for (int i = 0; i < 2; i++)
        STEP(MPI_Ibarrier(WORLD, &requests[i]));
    if (rank == 1)
        MPI_Start(&requests[2]);
    MPI_Waitall(3, requests, statuses);
    MPI_Request_free(&requests[2]);
}
#endif

#ifdef NEWER
/* A layer that was built with an older MPI does not know these functions. */
static void newer_send(void)
{
    hold_back(1);
    for (int i = 0; i < 4; i++) {
        MPI_Request request;
        begin_step();
        if (rank == 1) {
            receive_step(WORLD, 1, 0);
        } else if (i != 1) {
            send_step(WORLD, 1, 1, 0);
        } else {
            MPI_Isendrecv(&step, 1, MPI_INT, 1, 1, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                          &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        end_step();
    }
    let_go(1);
}
#endif

static void (*chosen)(void);

/* Two messages each way and two collectives, all sound. */
static void run_chosen(void)
{
    chosen();
    for (int i = 0; i < 2; i++) {
        STEP(MPI_Sendrecv(&step, 1, MPI_INT, other, 20, in, 1, MPI_INT, other, 20, WORLD,
                          MPI_STATUS_IGNORE));
        STEP(MPI_Barrier(WORLD));
    }
    abort_if_asked();
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name, 0}
    static struct test_case cases[] = {CASE(one_send),
                                       CASE(one_receive),
                                       CASE(all_sends),
                                       CASE(all_receives),
                                       CASE(cancel_but_for_size),
                                       CASE(cancel_but_for_tag),
                                       CASE(cancel_but_for_time),
                                       CASE(waits),
                                       CASE(cancellation),
                                       CASE(unreceived),
                                       CASE(receive_beside_unreceived),
                                       CASE(collective),
                                       CASE(collectives_that_cancel),
                                       CASE(constructor),
                                       CASE(constructors_that_cancel),
                                       CASE(founder),
                                       CASE(destructor),
                                       CASE(harmless_errors),
                                       CASE(failed_send),
                                       CASE(failed_receive),
                                       CASE(failed_wait),
                                       CASE(failed_collective),
                                       CASE(refused_collective),
                                       CASE(failed_constructor),
#if MPI_VERSION >= 4
                                       CASE(persistent_order),
#endif
#ifdef NEWER
                                       CASE(newer_send),
#endif
                                       {0}};
    for (struct test_case *one = cases; one->name; one++) {
        if (argc > 1 && strcmp(one->name, argv[1]) == 0)
            chosen = one->run;
        one->run = run_chosen;
    }
    return run_case(argc, argv, cases);
}
