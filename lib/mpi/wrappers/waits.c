#include "mpi/wrappers/waits.h"

#include <stdlib.h>

/* For a wait that cannot be followed: it may complete any receive, whose status is then unknown. */
static void lose_queued_receives(void)
{
    tf_mpi_lock();
    tf_mpi_count_loss(TF_MPI_LOSS_REQUESTS);
    for (struct tf_mpi_request *request = NULL; (request = tf_mpi_next_request(request));)
        if (request->kind == TF_KIND_RECEIVE && !(request->flags & TF_MPI_PERSISTENT))
            tf_mpi_note_status(request, NULL);
    tf_mpi_unlock();
}

MPI_Status *tf_mpi_wait_begin(struct tf_mpi_wait *wait, int count, const MPI_Request *handles,
                              MPI_Status *statuses, bool each)
{
    wait->count = 0;
    wait->flags = 0;
    wait->memory = NULL;
    if (TF_UNLIKELY(count <= 0 || !handles || !tf_mpi.section))
        return statuses;
    bool ignored = statuses == MPI_STATUS_IGNORE;
    wait->before = wait->few_before;
    wait->statuses = ignored ? wait->few_statuses : statuses;
    if (TF_UNLIKELY(count > TF_MPI_FEW_REQUESTS)) {
        size_t own_statuses = ignored && each ? (size_t)count : 0;
        wait->memory =
            malloc(own_statuses * sizeof(MPI_Status) + (size_t)count * sizeof(MPI_Request));
        if (!wait->memory) {
            lose_queued_receives();
            return statuses;
        }
        wait->statuses = own_statuses ? wait->memory : wait->statuses;
        wait->before = (MPI_Request *)((MPI_Status *)wait->memory + own_statuses);
    }
    wait->count = count;
    wait->handles = handles;
    wait->serial = TF_LOAD(tf_mpi_requests.serial);
    for (int i = 0; i < count; i++)
        wait->before[i] = handles[i];
    return wait->statuses;
}

/* A wait has the attributes of its receives, or without any of its sends. `kind` is which so far.
 */
static void add_attributes(struct tf_mpi_call *call, const struct tf_mpi_request *request,
                           unsigned *kind)
{
    if (request->kind != TF_KIND_SEND && request->kind != TF_KIND_RECEIVE)
        return;
    if (request->kind > *kind) {
        *kind = request->kind;
        tf_mpi_describe(call, request->world_rank, request->tag, request->bytes);
    } else if (request->kind == *kind) {
        call->bytes += request->bytes;
        if (call->world_rank != request->world_rank)
            call->world_rank = TF_MPI_NO_RANK;
        if (call->tag != request->tag)
            call->tag = MPI_ANY_TAG;
    }
}

static void complete(struct tf_mpi_call *call, struct tf_mpi_request *request,
                     const MPI_Status *status, unsigned flags, unsigned *kind)
{
    if (request->kind == TF_KIND_RECEIVE || request->kind == TF_KIND_CANCELLED) {
        if (TF_UNLIKELY(flags & TF_MPI_NO_RECORD))
            tf_mpi_give_up_receive(request);
        else
            tf_mpi_note_status(request, status);
        request->flags |= (uint16_t)flags;
        add_attributes(call, request, kind);
        tf_mpi_complete_receive(call, request);
        return;
    }
    if ((request->flags & TF_MPI_CANCELLING) && request->kind == TF_KIND_SEND) {
        bool cancelled = status && tf_mpi_status_cancelled(status);
        if (cancelled)
            tf_mpi_count_sent(request->world_rank, -1, request->bytes);
        if (cancelled || !status)
            tf_mpi_stop_numbering(request->comm, TF_KIND_SEND);
    }
    request->flags |= (uint16_t)(flags & TF_MPI_NO_RECORD);
    add_attributes(call, request, kind);
    tf_mpi_note_completion(call, request);
    tf_mpi_write_endpoint(call, request);
    tf_mpi_free_request(request);
}

/* A call that fails may have completed some of its requests. */
static bool is_complete_despite(int result, const struct tf_mpi_wait *wait, int index,
                                const MPI_Status *status)
{
    return wait->handles[index] != wait->before[index] ||
           (result == MPI_ERR_IN_STATUS ? status && status->MPI_ERROR != MPI_ERR_PENDING
                                        : result == MPI_ERR_TRUNCATE);
}

/* What the error of a call does to a request that it completed. It drops the lock meanwhile. */
static unsigned flags_after(int result, const MPI_Status *status)
{
    int error = result == MPI_ERR_IN_STATUS && status ? status->MPI_ERROR : result;
    if (error == MPI_SUCCESS)
        return 0;
    tf_mpi_unlock();
    enum tf_mpi_failure failure = tf_mpi_note_failure(error);
    tf_mpi_lock();
    return failure == TF_MPI_TRUNCATED ? TF_ENDPOINT_INEXACT : TF_MPI_NO_RECORD;
}

void tf_mpi_waited(struct tf_mpi_call *call, struct tf_mpi_wait *wait, int result, int count,
                   const int *indexes)
{
    if (TF_UNLIKELY(result != MPI_SUCCESS))
        PMPI(Error_class)(result, &result);
    tf_mpi_return(call);
    if (!call->found_nothing && count > 0 && count <= wait->count) {
        unsigned kind = 0;
        tf_mpi_lock();
        for (int i = 0; i < count; i++) {
            int index = indexes ? indexes[i] : i;
            const MPI_Status *status = wait->statuses ? &wait->statuses[i] : NULL;
            if (index < 0 || index >= wait->count ||
                (result != MPI_SUCCESS && !is_complete_despite(result, wait, index, status)))
                continue;
            unsigned flags =
                TF_LIKELY(result == MPI_SUCCESS) ? wait->flags : flags_after(result, status);
            struct tf_mpi_request *request =
                tf_mpi_find_request(TF_MPI_HANDLE(wait->before[index]), 0, wait->serial);
            if (request) {
                /* Only this ends a run of polls: a test of an inactive request succeeds too. */
                tf_mpi_note_progress();
                tf_mpi_remove_request(request);
                complete(call, request, status, flags, &kind);
            }
        }
        tf_mpi_drain_receives(call, result == MPI_SUCCESS);
        tf_mpi_unlock();
    }
    if (TF_UNLIKELY(wait->memory))
        free(wait->memory);
}

/* The flags of a request, which `cancel` first marks as being cancelled. It returns no pointer,
 * since another thread may free the request. */
static unsigned flags_of(const MPI_Request *handle, bool cancel)
{
    if (!handle || !tf_mpi.section)
        return 0;
    tf_mpi_lock();
    struct tf_mpi_request *request = tf_mpi_find_request(TF_MPI_HANDLE(*handle), 0, UINT64_MAX);
    if (request && cancel)
        tf_mpi_note_cancel(request);
    /* It may be a receive that has a number but found no room, on any communicator. */
    if (!request && cancel && tf_mpi.section->losses[TF_MPI_LOSS_REQUESTS])
        for (struct tf_mpi_comm *comm = NULL; (comm = tf_mpi_next_comm(comm));)
            tf_mpi_stop_numbering(comm, TF_KIND_RECEIVE);
    unsigned flags = request ? request->flags : 0;
    tf_mpi_unlock();
    return flags;
}

void tf_mpi_cancelling(const MPI_Request *handle)
{
    flags_of(handle, true);
}

/* This is the last chance to learn what has become of it. Where asking could raise an error that
 * the program would never have seen, only a cancellation is worth it. */
void tf_mpi_free_begin(struct tf_mpi_wait *wait, const MPI_Request *handle)
{
    int done = 0;
    tf_mpi_wait_begin(wait, 1, handle, MPI_STATUS_IGNORE, false);
    unsigned worth =
        TF_MPI_CANCELLING | (TF_MPI_GET_STATUS_RAISES ? 0 : TF_MPI_NUMBERED | TF_MPI_QUEUED);
    if (flags_of(handle, false) & worth)
        PMPI(Request_get_status)(*handle, &done, wait->statuses);
    wait->flags = TF_ENDPOINT_INEXACT;
    if (!done)
        wait->statuses = NULL;
}

void tf_mpi_freed(struct tf_mpi_call *call, struct tf_mpi_wait *wait, int result)
{
    bool freed = result == MPI_SUCCESS && wait->count;
    tf_mpi_waited(call, wait, MPI_SUCCESS, freed, NULL);
    if (!freed)
        return;
    tf_mpi_lock();
    struct tf_mpi_request *prepared =
        tf_mpi_find_request(TF_MPI_HANDLE(*wait->before), TF_MPI_PERSISTENT, wait->serial);
    if (prepared) {
        tf_mpi_remove_request(prepared);
        tf_mpi_free_request(prepared);
    }
    tf_mpi_unlock();
}

struct tf_mpi_request *tf_mpi_find_probed(const MPI_Message *message)
{
    if (!message || !tf_mpi.section)
        return NULL;
    tf_mpi_lock();
    struct tf_mpi_request *request =
        tf_mpi_find_request(TF_MPI_HANDLE(*message), TF_MPI_PROBED, UINT64_MAX);
    tf_mpi_unlock();
    return request;
}

void tf_mpi_probed_received(struct tf_mpi_call *call, int result, struct tf_mpi_request *request,
                            const MPI_Request *handle)
{
    bool taken = result == MPI_SUCCESS || tf_mpi_note_failure(result) == TF_MPI_TRUNCATED;
    tf_mpi_return(call);
    if (!request || !taken)
        return;
    tf_mpi_lock();
    tf_mpi_describe(call, request->world_rank, request->tag, request->bytes);
    tf_mpi_remove_request(request);
    request->flags &= (uint16_t)~TF_MPI_PROBED;
    if (handle) {
        tf_mpi_insert_request(request, TF_MPI_HANDLE(*handle));
    } else {
        tf_mpi_complete_receive(call, request);
        tf_mpi_drain_receives(call, true);
    }
    tf_mpi_unlock();
}
