/* Jobs that are more, or less, than one traced MPI_COMM_WORLD. */
#include "program.h"

static char *self;

static void exchange(MPI_Comm comm, int peer)
{
    int out = 7, in = 0;
    MPI_Sendrecv(&out, 1, MPI_INT, peer, 0, &in, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    EXPECT(in == out);
}

static void spawning(void)
{
    MPI_Comm bridge;
    MPI_Comm_get_parent(&bridge);
    if (bridge == MPI_COMM_NULL)
        MPI_Comm_spawn(self, (char *[]){"spawning", NULL}, ranks, MPI_INFO_NULL, 0, WORLD, &bridge,
                       MPI_ERRCODES_IGNORE);
    exchange(bridge, rank);
    exchange(WORLD, other);
    MPI_Comm_disconnect(&bridge);
}

/* On a rank without tracefit, Open MPI takes this for the other ranks' copy of the world. */
static void copying(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    exchange(copy, other);
    MPI_Comm_free(&copy);
}

/* Whatever another rank's MPI_Init left behind would meet these wildcards and collectives. */
static void mingling(void)
{
    int token = -1, sum = 0, left = (rank + ranks - 1) % ranks, stray = 0;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, WORLD);
    MPI_Wait(&request, &status);
    EXPECT(token == left && status.MPI_SOURCE == left && bytes_of(&status) == sizeof token);
    MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &stray, MPI_STATUS_IGNORE);
    EXPECT(!stray);
    MPI_Comm_free(&copy);
    printf("%d\n", sum);
}

#if MPI_VERSION >= 4 || defined(WITH_SESSIONS)
static MPI_Comm world_of(MPI_Session session)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    return comm;
}

/* The steps are letters: the session starts, makes its communicator, uses that, and ends; MPI_Init
 * and MPI_Finalize are in capitals. */
static int with_session(const char *steps)
{
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    for (; *steps; steps++) {
        if (*steps == 's')
            MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        if (*steps == 'm')
            comm = world_of(session);
        if (*steps == 'u')
            exchange(comm, rank ^ 1);
        if (*steps == 'e' && MPI_Comm_free(&comm) == MPI_SUCCESS)
            MPI_Session_finalize(&session);
        if (*steps == 'I')
            MPI_Init(NULL, NULL);
        if (*steps == 'F')
            MPI_Finalize();
    }
    return 0;
}
#endif

int main(int argc, char **argv)
{
    self = argv[0];
#if MPI_VERSION >= 4 || defined(WITH_SESSIONS)
    if (argc > 2 && strcmp(argv[1], "session") == 0)
        return with_session(argv[2]);
#endif
    static const struct test_case cases[] = {
        {"spawning", spawning, 0}, {"copying", copying, 0}, {"mingling", mingling, 0}, {0}};
    return run_case(argc, argv, cases);
}
