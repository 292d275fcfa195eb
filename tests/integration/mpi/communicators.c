/* Collectives, communicators, threads, windows and files. */
#include <pthread.h>

#include "program.h"

static int out[64], in[64];

/* For 2 ranks. What MPI ignores is given as something that must not be looked at. */
#define EACH_COLLECTIVE(X)                                                                         \
    X(Barrier, Ibarrier, WORLD)                                                                    \
    X(Bcast, Ibcast, in, 3, MPI_INT, 1, WORLD)                                                     \
    X(Gather, Igather, rank ? out : MPI_IN_PLACE, 2, rank ? MPI_INT : none, in, 2,                 \
      rank ? none : MPI_INT, 0, WORLD)                                                             \
    X(Gatherv, Igatherv, out, 1 + rank, MPI_INT, in, rank ? NULL : counts, places,                 \
      rank ? none : MPI_INT, 0, WORLD)                                                             \
    X(Scatter, Iscatter, out, 2, rank ? none : MPI_INT, rank ? in : MPI_IN_PLACE, 2,               \
      rank ? MPI_INT : none, 0, WORLD)                                                             \
    X(Scatterv, Iscatterv, out, rank ? NULL : counts, places, rank ? none : MPI_INT, in, 1 + rank, \
      MPI_INT, 0, WORLD)                                                                           \
    X(Reduce, Ireduce, out, in, 5, MPI_INT, MPI_SUM, 1, WORLD)                                     \
    X(Allgather, Iallgather, MPI_IN_PLACE, -1, none, in, 3, MPI_INT, WORLD)                        \
    X(Allgatherv, Iallgatherv, out, 1 + rank, MPI_INT, in, counts, places, MPI_INT, WORLD)         \
    X(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD)                                 \
    X(Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, mine, places, MPI_INT, WORLD)       \
    X(Alltoallw, Ialltoallw, out, counts, places, types, in, mine, places, types, WORLD)           \
    X(Allreduce, Iallreduce, MPI_IN_PLACE, in, 6, MPI_INT, MPI_MAX, WORLD)                         \
    X(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD)                   \
    X(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD)            \
    X(Scan, Iscan, out, in, 7, MPI_INT, MPI_SUM, WORLD)                                            \
    X(Exscan, Iexscan, out, in, 8, MPI_INT, MPI_SUM, WORLD)

static void collectives(void)
{
    int counts[] = {1, 2}, places[] = {0, 16}, mine[] = {1 + rank, 1 + rank};
    MPI_Datatype none = MPI_DATATYPE_NULL, types[] = {MPI_INT, MPI_INT};
    MPI_Request request;
#define BLOCKING(name, other_name, ...) MPI_##name(__VA_ARGS__);
#define NON_BLOCKING(other_name, name, ...)                                                        \
    MPI_##name(__VA_ARGS__, &request);                                                             \
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EACH_COLLECTIVE(BLOCKING)
    EACH_COLLECTIVE(NON_BLOCKING)
}

/* Each member sends to the next; across an intercommunicator, to the one with its rank. */
static void use_and_free(MPI_Comm comm)
{
    static int tag;
    tag++;
    if (comm == MPI_COMM_NULL)
        return;
    int own, size, inter;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    MPI_Comm_test_inter(comm, &inter);
    MPI_Sendrecv(out, 1 + rank, MPI_INT, inter ? own : (own + 1) % size, tag, in, 64, MPI_INT,
                 MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    int root = !inter || rank % 2 ? 0 : own == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(in, 1, MPI_INT, root, comm);
    MPI_Comm_free(&comm);
}

#define MAKE(name, ...) (MPI_##name(__VA_ARGS__, &made), made)

/* For 2 or 4 ranks. */
static void constructors(void)
{
    MPI_Comm made;
    MPI_Request request;
    use_and_free(MAKE(Comm_dup, WORLD));
    use_and_free(MAKE(Comm_dup_with_info, MPI_COMM_SELF, MPI_INFO_NULL));
    MPI_Comm_idup(WORLD, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use_and_free(made);
    MPI_Comm_set_name(MAKE(Comm_split, WORLD, 0, -rank), "backwards");
    use_and_free(made);
    use_and_free(MAKE(Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL));

    MPI_Group all, some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, ranks - 1, ranks == 4 ? (int[]){2, 0, 3} : (int[]){0}, &some);
    use_and_free(MAKE(Comm_create, WORLD, some));
    use_and_free(rank == 1 ? MPI_COMM_NULL : MAKE(Comm_create_group, WORLD, some, 5));

    MPI_Comm grid = MAKE(Cart_create, WORLD, 2, (int[]){2, ranks / 2}, (int[]){1, 1}, 0);
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    use_and_free(MAKE(Cart_sub, grid, (int[]){1, 0}));
    use_and_free(grid);
    use_and_free(MAKE(Graph_create, WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0));
    int one = 1;
    use_and_free(MAKE(Dist_graph_create, WORLD, 1, &rank, &one, &other, &one, MPI_INFO_NULL, 0));
    use_and_free(MAKE(Dist_graph_create_adjacent, WORLD, 1, &other, &one, 1, &other, &one,
                      MPI_INFO_NULL, 0));

    MPI_Comm half = MAKE(Comm_split, WORLD, rank % 2, 0);
    MPI_Comm bridge = MAKE(Intercomm_create, half, 0, WORLD, 1 - rank % 2, 9);
    use_and_free(MAKE(Intercomm_merge, bridge, rank % 2));
    use_and_free(MAKE(Comm_dup, bridge));
    use_and_free(bridge);
    use_and_free(half);
}

static void churn(void)
{
    for (int i = 0; i < amount; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Sendrecv(out, (int)(100L * i / amount), MPI_BYTE, ranks > 1 ? other : 0, 0, in, 100,
                     MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
}

/* More at once than a small budget has room for. */
static void hoard(void)
{
    MPI_Comm comms[400];
    for (int i = 0; i < 400; i++)
        MPI_Comm_split(WORLD, 0, -rank, &comms[i]);
    for (int i = 0; i < 400; i++)
        use_and_free(comms[i]);
}

static int communicate(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    MPI_Sendrecv(out, 1, MPI_INT, other, 0, in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
    return MPI_Barrier(WORLD);
}

static void callbacks(void)
{
    int key;
    MPI_Comm comm;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicate, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
}

static void windows_and_files(void)
{
    MPI_Win window;
    int *base;
    MPI_Win_allocate(256, sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_INT, other, 0, 3, MPI_INT, window);
    MPI_Get(in, 4, MPI_INT, other, 8, 4, MPI_INT, window);
    MPI_Accumulate(out, 5, MPI_INT, other, 16, 5, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(NULL, 0, MPI_INT, in + 8, 6, MPI_INT, other, 24, 6, MPI_INT, MPI_NO_OP,
                       window);
    MPI_Fetch_and_op(out, in + 16, MPI_INT, other, 32, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_at_all(file, 10L * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 10L * rank, out, 7, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 18, in, 9, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

#define THREADS 3

static int shared_tag;

static void *chatter(void *number)
{
    int tag = shared_tag ? shared_tag : (int)(intptr_t)number;
    char buffer[256];
    for (int i = 0; i < amount; i++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Irecv(buffer, 256, MPI_BYTE, i % 2 ? MPI_ANY_SOURCE : other, tag, WORLD, &requests[0]);
        MPI_Isend(out, i % 50 * THREADS + (int)(intptr_t)number, MPI_BYTE, other, tag, WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    return NULL;
}

static void in_threads(void *(*work)(void *))
{
    pthread_t all[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static void threads(void)
{
    in_threads(chatter);
}

static void rivals(void)
{
    shared_tag = 5;
    threads();
}

static void *send_and_stay(void *unused)
{
    MPI_Ssend(out, 8, MPI_BYTE, other, 5, WORLD);
    return unused;
}

/* The second message with tag 5 is started, and done with, while the call of the first goes on. */
static void overtaking(void)
{
    char buffer[8];
    if (rank == 0) {
        pthread_t thread;
        MPI_Request request;
        MPI_Send_init(out, 8, MPI_BYTE, other, 5, WORLD, &request);
        pthread_create(&thread, NULL, send_and_stay, NULL);
        MPI_Recv(buffer, 8, MPI_BYTE, other, 6, WORLD, MPI_STATUS_IGNORE);
        MPI_Start(&request);
        MPI_Send(out, 1, MPI_BYTE, other, 6, WORLD);
        pthread_join(thread, NULL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    } else {
        MPI_Probe(other, 5, WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(out, 1, MPI_BYTE, other, 6, buffer, 8, MPI_BYTE, other, 6, WORLD,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < 3; i++)
            MPI_Recv(buffer, 8, MPI_BYTE, other, 5, WORLD, MPI_STATUS_IGNORE);
    }
}

static MPI_Comm parents[THREADS];

/* Half of the time the threads share a parent, and half of the time a tag. */
static void *found(void *argument)
{
    int number = (int)(intptr_t)argument;
    char buffer[THREADS];
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    for (int i = 0; i < amount; i++) {
        MPI_Comm comm;
        MPI_Comm_create_group(i % 2 ? WORLD : parents[number], all, i % 2 * number, &comm);
        MPI_Sendrecv(out, number, MPI_BYTE, other, 0, buffer, THREADS, MPI_BYTE, other, 0, comm,
                     MPI_STATUS_IGNORE);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

static void founders(void)
{
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &parents[i]);
    in_threads(found);
}

/* Hiding one communicator on one rank puts the counters out of step, as a race would. */
static void miscounted(void)
{
    MPI_Group all;
    MPI_Comm first, second;
    MPI_Comm_group(WORLD, &all);
    (rank ? MPI_Comm_create_group : PMPI_Comm_create_group)(WORLD, all, 0, &first);
    MPI_Comm_create_group(WORLD, all, 0, &second);
    for (int i = 0; i < 3; i++)
        MPI_Barrier(second);
    MPI_Barrier(WORLD);
}

static void *wait_for(void *requests)
{
    MPI_Status statuses[3];
    MPI_Waitall(3, requests, statuses);
    return NULL;
}

static void handed_over(void)
{
    MPI_Request requests[3];
    pthread_t thread;
    MPI_Irecv(in, 9, MPI_INT, other, 0, WORLD, &requests[0]);
    MPI_Issend(out, 1 + rank, MPI_INT, other, 0, WORLD, &requests[1]);
    MPI_Ibarrier(WORLD, &requests[2]);
    pthread_create(&thread, NULL, wait_for, requests);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#define CASE(name, threads)                                                                        \
    {                                                                                              \
        #name, name, threads                                                                       \
    }
    static const struct test_case cases[] = {CASE(collectives, 0),
                                             CASE(constructors, 0),
                                             CASE(churn, 0),
                                             CASE(hoard, 0),
                                             CASE(callbacks, 0),
                                             CASE(windows_and_files, 0),
                                             CASE(threads, 1),
                                             CASE(rivals, 1),
                                             CASE(overtaking, 1),
                                             CASE(handed_over, 1),
                                             CASE(founders, 1),
                                             CASE(miscounted, 0),
                                             {0}};
    return run_case(argc, argv, cases);
}
