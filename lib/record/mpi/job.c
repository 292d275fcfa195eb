#include "record/mpi/job.h"

#include <errno.h>

#include "record/detail.h"
#include "record/mpi/clocks.h"
#include "record/mpi/requests.h"
#include "record/mpi/transport.h"
#include "record/notes.h"
#include "runtime/finish.h"
#include "runtime/job.h"

static MPI_Comm ours;
static bool all_record;

/* At the end, and in a child of fork, which has no tables. */
static void stop_following(void)
{
    tf_mpi.section = NULL;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. So this runs
 * after the program's own callbacks, which may communicate, and while MPI still works. */
static int finish(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    int saved = errno;
    stop_following();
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

static void follow_messages(struct tf_header *header, unsigned channel_bits)
{
    struct tf_mpi_section *section = tf_mpi.section = tf_mpi_alloc(sizeof *section);
    if (!section || !tf_mpi_comms_start() || !tf_mpi_requests_start() ||
        !tf_mpi_channels_start(section, header->ranks, channel_bits)) {
        stop_following();
        tf_warn("there are no MPI messages in the trace: the tables were full before MPI_Init");
        return;
    }
    int level = MPI_THREAD_SINGLE;
    PMPI(Query_thread)(&level);
    tf_mpi.threaded = level == MPI_THREAD_MULTIPLE;
    pthread_atfork(NULL, NULL, stop_following);
    TF_RELEASE(header->sections[TF_SECTION_MPI], (tf_ref)((char *)section - (char *)header));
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
        int64_t first_recording, first_silent, channel_bits;
    } least = {header ? world.rank : world.ranks, header ? world.ranks : world.rank,
               header ? tf_mpi_channel_bits(world.ranks) : INT64_MAX};
    TF_MPI_GENTLY(Iallreduce, MPI_IN_PLACE, &least, 3, MPI_INT64_T, MPI_MIN, ours);
    all_record = least.first_silent == world.ranks;

    static struct tf_job job;
    if (least.first_recording == world.rank)
        tf_job_lead(&job);
    if (least.first_recording < world.ranks)
        TF_MPI_GENTLY(Ibcast, &job, sizeof job, MPI_BYTE, (int)least.first_recording, ours);
    if (header) {
        tf_job_join(&job, world.rank, world.ranks);
        follow_messages(header, (unsigned)least.channel_bits);
    }
    if (!all_record && least.first_recording == world.rank)
        (world.rank ? tf_say : tf_warn)(
            "rank %u does not record, so the others will leave images for 'tracefit recover'",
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
