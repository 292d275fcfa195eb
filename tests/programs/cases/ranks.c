/* Ways for an MPI job to end badly. Rank r makes 10^(r + 4) calls first, so images differ in size.
 */
#include "cases.h"

#include <fcntl.h>
#include <mpi.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

LEAF(work)

static int rank;

TRACED void begin(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = rank == 0 ? 10000 : rank == 1 ? 100000 : 1000000; i > 0; i--)
        work();
    int token = rank;
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % 3, 0, (rank + 2) % 3, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

TRACED void wait_for_ever(void)
{
    int token;
    MPI_Recv(&token, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#define ON_RANK_0(name, action)                                                                    \
    CASE(name)                                                                                     \
    {                                                                                              \
        begin();                                                                                   \
        if (rank == 0)                                                                             \
            (action);                                                                              \
        wait_for_ever();                                                                           \
    }

ON_RANK_0(aborts, MPI_Abort(MPI_COMM_WORLD, 6))
ON_RANK_0(crashes, raise(SIGSEGV))
ON_RANK_0(one_exits, exit(6))
ON_RANK_0(time_limit, kill(getppid(), SIGTERM))

CASE(none_finalizes)
{
    begin();
}

CASE(one_cannot_write)
{
    begin();
    struct rlimit limit = {1000000, 1000000};
    if (rank == 1)
        setrlimit(RLIMIT_FSIZE, &limit);
    MPI_Finalize();
}

TRACED void checkpoint(int number)
{
    (void)number;
}

CASE(checkpoints)
{
    on(SIGTERM, checkpoint, 0);
    raise(SIGTERM);
    begin();
    raise(SIGTERM);
    MPI_Finalize();
}

static pid_t child = -1;

TRACED int fork_in_callback(MPI_Comm communicator, int key, void *value, void *state)
{
    (void)communicator, (void)key, (void)value, (void)state;
    child = fork();
    return MPI_SUCCESS;
}

CASE(forks_in_a_call)
{
    begin();
    int key, status;
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_SELF, &own);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fork_in_callback, &key, NULL);
    MPI_Comm_set_attr(own, key, NULL);
    MPI_Comm_free(&own);
    if (child == 0) {
        work();
        _exit(3);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 3);
    MPI_Finalize();
}

static pid_t doomed;

/* Under harness.interposing, this is the first step of saving. Once all ranks have come this far,
 * it kills the rank's process group, as a launcher does. The file "saving-RANK" stays locked for as
 * long as any process of the rank is left. */
UNTRACED int mkdir(const char *path, mode_t mode)
{
    if (doomed) {
        char name[] = {'s', 'a', 'v', 'i', 'n', 'g', '-', (char)('0' + rank), '\0'};
        flock(creat(name, 0666), LOCK_EX);
        for (name[7] = '0'; name[7] < '3'; usleep(1000))
            name[7] = (char)(name[7] + (access(name, F_OK) == 0));
        kill(-doomed, SIGKILL);
        doomed = 0;
    }
    return mkdirat(AT_FDCWD, path, mode);
}

CASE(killed_while_saving)
{
    begin();
    doomed = getpgrp();
    raise(SIGTERM);
}

CASE(finalizes)
{
    begin();
    MPI_Finalize();
}
