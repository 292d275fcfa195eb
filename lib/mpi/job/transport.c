#include "mpi/job/transport.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/assert.h"
#include "base/clock.h"
#include "process/warnings.h"
#include "runtime/mpi_library.h"

#define LONGEST_SLEEP_NS 2000000U
#define TIMEOUT_NS UINT64_C(30000000000)
#define PIECE ((size_t)1 << 30)
#define MAX_OWN_COMMS 4U

/* A collective takes one test for each of its steps. */
#define TESTS_IN_A_ROW 8

static MPI_Comm own_comms[MAX_OWN_COMMS];
static unsigned own_count;
static bool broken;

typedef int revoke_function(MPI_Comm);

static revoke_function *find_revoke(void)
{
    struct tf_dynamic library;
    return tf_find_mpi_library(&library)
               ? (revoke_function *)tf_dynamic_address(&library, "PMPIX_Comm_revoke")
               : NULL;
}

bool tf_mpi_tolerates_faults(void)
{
    return find_revoke();
}

bool tf_mpi_is_broken(void)
{
    return broken;
}

static bool check(int result)
{
    if (result != MPI_SUCCESS && !broken) {
        broken = true;
        revoke_function *revoke_comm = find_revoke();
        for (unsigned i = 0; revoke_comm && i < own_count; i++)
            revoke_comm(own_comms[i]);
    }
    return !broken;
}

void tf_mpi_adopt_comm(MPI_Comm comm)
{
    if (!check(comm == MPI_COMM_NULL ? MPI_ERR_COMM : MPI_SUCCESS))
        return;
    TF_ASSERT(own_count < MAX_OWN_COMMS);
    own_comms[own_count++] = comm;
    if (tf_mpi_tolerates_faults())
        PMPI(Comm_set_errhandler)(comm, MPI_ERRORS_RETURN);
}

void tf_mpi_free_own_comms(void)
{
    while (own_count)
        PMPI(Comm_free)(&own_comms[--own_count]);
}

/* It may fail on some ranks only, which cannot revoke what the others have got. */
MPI_Comm tf_mpi_split(MPI_Comm comm, int colour)
{
    MPI_Comm part = MPI_COMM_NULL;
    if (!broken && check(PMPI(Comm_split)(comm, colour, 0, &part)) && part != MPI_COMM_NULL)
        tf_mpi_adopt_comm(part);
    TF_MPI_RUN(Ibarrier, comm);
    return broken ? MPI_COMM_NULL : part;
}

/* False if it is still going on after `timeout_ns`. */
static bool has_ended(MPI_Request *request, uint64_t spin_ns, uint64_t timeout_ns)
{
    for (uint64_t start = tf_monotonic_ns();;) {
        for (int i = 0, done = 0; i < TESTS_IN_A_ROW; i++)
            if (!check(PMPI(Test)(request, &done, MPI_STATUS_IGNORE)) || done)
                return true;
        uint64_t waited = tf_monotonic_ns() - start;
        if (waited > timeout_ns)
            return false;
        if (waited < spin_ns)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, (long)MIN(waited / 8, LONGEST_SLEEP_NS)}, NULL);
    }
}

bool tf_mpi_await(int posted, MPI_Request *request, uint64_t spin_ns)
{
    return check(posted) && has_ended(request, spin_ns, UINT64_MAX) && !broken;
}

/* A collective cannot be withdrawn. And the rank may be one that a debugger holds, so whether to
 * end the job is left to the user. */
bool tf_mpi_await_all_ranks(int posted, MPI_Request *request)
{
    const char *shorter = getenv("TRACEFIT_INTERNAL_MPI_TIMEOUT_NS");
    if (!check(posted) ||
        has_ended(request, TF_MPI_SPIN_NS, shorter ? strtoull(shorter, NULL, 10) : TIMEOUT_NS))
        return !broken;
    tf_say("still waiting for other ranks in MPI_Init; with this launcher, all ranks of a job have "
           "to be traced. Put 'tracefit run' before each program, with '--level off' for those of "
           "no interest");
    return tf_mpi_await(MPI_SUCCESS, request, TF_MPI_SPIN_NS);
}

static void send_bytes(struct tf_transport *self, uint32_t to, const void *data, size_t size)
{
    for (size_t done = 0, piece = PIECE; piece == PIECE; done += piece) {
        piece = MIN(size - done, PIECE);
        TF_MPI_RUN(Isend, (const char *)data + done, (int)piece, MPI_BYTE, (int)to, 0, *own_comms);
    }
    self->broken = broken;
}

static void receive_bytes(struct tf_transport *self, uint32_t from, void *data, size_t size)
{
    for (size_t done = 0, piece = PIECE; piece == PIECE; done += piece) {
        piece = MIN(size - done, PIECE);
        TF_MPI_RUN(Irecv, (char *)data + done, (int)piece, MPI_BYTE, (int)from, 0, *own_comms);
    }
    if ((self->broken = broken))
        memset(data, 0, size);
}

struct tf_transport tf_mpi_transport(void)
{
    return (struct tf_transport){tf_mpi_rank(*own_comms), tf_mpi_size(*own_comms), send_bytes,
                                 receive_bytes, false};
}
