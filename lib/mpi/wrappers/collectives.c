#include "mpi/wrappers/collectives.h"

#include "mpi/tables/suspects.h"
#include "record/core/steps.h"

bool tf_mpi_collective(struct tf_mpi_collective *collective, int result,
                       enum tf_mpi_operation operation, MPI_Comm comm, int root)
{
    bool failed = TF_UNLIKELY(result != MPI_SUCCESS);
    bool took_part = !failed || tf_mpi_note_failure(result) != TF_MPI_REFUSED;
    tf_mpi_lock();
    struct tf_mpi_comm *found = took_part ? tf_mpi_find_comm(comm) : NULL;
    tf_mpi_unlock();
    *collective = (struct tf_mpi_collective){
        .comm = found, .operation = operation, .is_root = true, .is_leaf = true, .failed = failed};
    if (!found || failed)
        return false;
    collective->rank = (int)found->rank;
    collective->members = found->group->size;
    collective->peers = found->peers->size;
    if (!tf_mpi_has_root(operation))
        return true;
    collective->is_root = root == (found->peers == found->group ? collective->rank : MPI_ROOT);
    collective->is_leaf = root >= 0;
    collective->root = root >= 0          ? TF_ROOT_RANK + root
                       : root == MPI_ROOT ? TF_ROOT_SELF
                                          : TF_ROOT_IN_OWN_GROUP;
    return true;
}

static struct tf_mpi_request draft_of(const struct tf_mpi_collective *collective, unsigned flags)
{
    flags |= (collective->in_place ? TF_ENDPOINT_IN_PLACE : 0U) |
             (collective->failed ? TF_MPI_NO_RECORD : 0U);
    return (struct tf_mpi_request){.comm = collective->comm,
                                   .own_bytes = collective->own,
                                   .bytes = collective->sent,
                                   .received = collective->received,
                                   .peer = collective->root,
                                   .tag = (int)collective->operation,
                                   .flags = (uint16_t)flags,
                                   .kind = TF_KIND_COLLECTIVE};
}

/* Where the program is. The stack pointer tells apart the callers of a wrapper. Never 0. */
static uint64_t site_of(const struct tf_mpi_call *call, const struct tf_mpi_request *draft)
{
    return (call->returns_to ^ call->sp << 24) << 8 | (uint64_t)draft->tag << 1 | 1;
}

void tf_mpi_post_collective(const struct tf_mpi_call *call, struct tf_mpi_request *draft,
                            MPI_Request handle)
{
    struct tf_mpi_comm *comm = draft->comm;
    draft->number = ++comm->collectives;
    if (TF_UNLIKELY(draft->persistent))
        comm->starts += (uint32_t)tf_scramble(draft->persistent);
    else
        comm->operations = comm->operations * 31 + (uint32_t)draft->tag;
    draft->starts = comm->starts;
    draft->children = comm->children & TF_ENDPOINT_CHILDREN_MASK;
    if (tf_mpi_is_leader(comm))
        tf_mpi.section->collectives++;
    if (comm->group->size == tf_mpi_world->group->size)
        tf_steps_at_collective(call->state, site_of(call, draft));
    tf_mpi_note_post(call, draft, tf_mpi_band(call, draft));
    if (draft->flags & TF_MPI_NO_RECORD)
        return;
    if (handle == MPI_REQUEST_NULL || handle == tf_mpi_requests.completed_send) {
        tf_mpi_note_completion(call, draft);
        tf_mpi_write_endpoint(call, draft);
    } else {
        tf_mpi_insert_request(tf_mpi_new_request(draft), TF_MPI_HANDLE(handle));
    }
}

void tf_mpi_collective_posted(struct tf_mpi_call *call, const struct tf_mpi_collective *collective,
                              const MPI_Request *handle)
{
    tf_mpi_return(call);
    if (!collective->comm)
        return;
    if (collective->operation != TF_MPI_OP_BARRIER && !collective->failed)
        tf_mpi_describe(call, TF_MPI_NO_RANK, MPI_ANY_TAG, collective->sent + collective->received);
    struct tf_mpi_request draft = draft_of(collective, handle ? TF_ENDPOINT_REQUEST : 0);
    tf_mpi_lock();
    tf_mpi_post_collective(call, &draft,
                           handle && !collective->failed ? *handle : MPI_REQUEST_NULL);
    tf_mpi_unlock();
}

/* Members may start persistent collectives in different orders. Their numbers then disagree about
 * `persistent` or `starts`, and they get no records. */
void tf_mpi_collective_prepared(struct tf_mpi_call *call,
                                const struct tf_mpi_collective *collective,
                                const MPI_Request *handle)
{
    tf_mpi_return(call);
    if (!collective->comm)
        return;
    struct tf_mpi_request draft = draft_of(collective, TF_ENDPOINT_REQUEST | TF_MPI_PERSISTENT);
    tf_mpi_lock();
    draft.persistent = ++collective->comm->persistent_collectives;
    /* Without room its starts go uncounted, so no later number may agree with other members'. */
    if (!collective->failed &&
        !tf_mpi_insert_request(tf_mpi_new_request(&draft), TF_MPI_HANDLE(*handle)))
        collective->comm->collectives += (uint64_t)(collective->comm->rank + 1) << 40;
    tf_mpi_unlock();
}
