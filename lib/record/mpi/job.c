#include "record/mpi/job.h"

#include <errno.h>

#include "record/detail.h"
#include "record/mpi/clocks.h"
#include "record/mpi/transport.h"
#include "record/notes.h"
#include "runtime/finish.h"
#include "runtime/job.h"

static MPI_Comm ours;
static bool all_record;

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. So this runs
 * after the program's own callbacks, which may communicate, and while MPI still works. */
static int finish(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    int saved = errno;
    if (all_record) {
        TF_MPI_GENTLY(Ibarrier, ours);
        tf_mpi_clocks_finish(&tf_image()->clock);
        struct tf_mpi_transport transport = tf_mpi_transport(ours);
        tf_finish(&transport.base);
    } else {
        tf_job_leave();
    }
    PMPI(Comm_free)(&ours);
    errno = saved;
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *context, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)context, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static void join(void)
{
    MPI_Request request;
    PMPI(Comm_idup)(MPI_COMM_WORLD, &ours, &request);
    tf_mpi_await(&request, TF_MPI_SPIN_NS,
                 "still waiting for other ranks in MPI_Init; all ranks of a job have to be traced");
    struct tf_transport world = tf_mpi_transport(ours).base;

    struct tf_header *header = tf_image();
    struct {
        int64_t first_recording, first_silent;
    } least = {header ? world.rank : world.ranks, header ? world.ranks : world.rank};
    TF_MPI_GENTLY(Iallreduce, MPI_IN_PLACE, &least, 2, MPI_INT64_T, MPI_MIN, ours);
    all_record = least.first_silent == world.ranks;

    static struct tf_job job;
    if (least.first_recording == world.rank)
        tf_job_lead(&job);
    if (least.first_recording < world.ranks)
        TF_MPI_GENTLY(Ibcast, &job, sizeof job, MPI_BYTE, (int)least.first_recording, ours);
    if (header)
        tf_job_join(&job, world.rank, world.ranks);
    if (!all_record && least.first_recording == world.rank)
        tf_warn("rank %u does not record, so the others will leave images for 'tracefit recover'",
                (unsigned)least.first_silent);
    static struct tf_clock unused;
    tf_mpi_clocks_start(ours, header ? &header->clock : &unused);

    int key;
    PMPI(Comm_create_keyval)(copy_nothing, finish, &key, NULL);
    PMPI(Comm_set_attr)(MPI_COMM_SELF, key, NULL);
    PMPI(Comm_free_keyval)(&key);
}

void tf_mpi_initialized(struct tf_mpi_call *call, int result)
{
    static bool joined;
    int saved = errno;
    if (result == MPI_SUCCESS && !joined) {
        joined = true;
        join();
    }
    errno = saved;
    tf_mpi_return(call);
}

void tf_mpi_control(int level)
{
    /* Some tools give negative levels a meaning of their own. */
    if (level >= 0)
        tf_detail_pause(level == 0);
}
