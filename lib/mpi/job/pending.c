#include "mpi/job/pending.h"

#include "mpi/tables/receives.h"

/* A probe shows a message but not how many lie behind it. Taking them out would, but a library that
 * outlives the trace could still be waiting for one. */
#define UNKNOWN_NUMBER (UINT64_C(1) << 40)

static bool probe_unreceived(const struct tf_mpi_comm *comm, int peer, int tag)
{
    int found = 0;
    MPI_Status status;
    if (PMPI(Iprobe)(peer, tag, comm->handle, &found, &status) != MPI_SUCCESS || !found)
        return false;
    tf_mpi.counts->has_unreceived = true;
    tf_mpi_count_uncertain(TF_MPI_UNCOUNTED,
                           tf_mpi_member(comm->peers, (uint32_t)status.MPI_SOURCE),
                           tf_mpi_bucket_of_tag(comm, (uint32_t)status.MPI_TAG), UNKNOWN_NUMBER);
    return true;
}

/* The table has no tags, so for each channel from `peer` that has had a receive this probes the
 * lowest tag of its bucket. */
static void probe_channels_from(const struct tf_mpi_comm *comm, uint32_t peer)
{
    unsigned bits = tf_mpi_channels.bits;
    for (uint32_t i = 0; i <= tf_mpi_channels.mask; i++) {
        struct tf_mpi_key key = tf_mpi_split_key(tf_mpi_channels.slots[i].key, bits);
        if (key.counter == TF_MPI_RECEIVED && key.peer == tf_mpi_member(comm->peers, peer))
            probe_unreceived(comm, (int)peer, (int)((key.bucket - comm->id) & ((1U << bits) - 1)));
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type
static void ignore_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
}

/* A probe fails where a communicator is revoked or a member has died. */
static void count_pending_on(struct tf_mpi_comm *comm, MPI_Errhandler quiet)
{
    tf_mpi_sum_collectives(comm);
    if (comm->may_be_unready)
        return;
    MPI_Errhandler programs;
    PMPI(Comm_get_errhandler)(comm->handle, &programs);
    PMPI(Comm_set_errhandler)(comm->handle, quiet);
    /* A probe that finds nothing makes progress, and the next may find what that brought in. */
    bool any = false;
    for (int i = 0; i < 2 && !any; i++)
        any = probe_unreceived(comm, MPI_ANY_SOURCE, MPI_ANY_TAG);
    for (uint32_t peer = 0; any && peer < comm->peers->size; peer++)
        if (probe_unreceived(comm, (int)peer, MPI_ANY_TAG))
            probe_channels_from(comm, peer);
    PMPI(Comm_set_errhandler)(comm->handle, programs);
    PMPI(Errhandler_free)(&programs);
}

void tf_mpi_count_pending(void)
{
    if (!tf_mpi.counts)
        return;
    tf_mpi_count_open_receives();
    MPI_Errhandler quiet;
    PMPI(Comm_create_errhandler)(ignore_error, &quiet);
    for (struct tf_mpi_comm *comm = NULL; (comm = tf_mpi_next_comm(comm));)
        count_pending_on(comm, quiet);
    PMPI(Errhandler_free)(&quiet);
    TF_RELEASE(tf_mpi.counts->finalized, 1);
}
