/* Notes in the image what the calling thread's MPI call waits for: see image/waiting.h. One of
 * these comes before the library's function, and tf_mpi_close_call or tf_mpi_close_poll after it.
 * None needs the lock. */
#ifndef TF_MPI_CALL_OPEN_H
#define TF_MPI_CALL_OPEN_H

#include "image/waiting.h"
#include "mpi/library/library.h"

#define TF_MPI_HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

extern TF_HIDDEN TF_MPI_THREAD_LOCAL struct tf_thread_call *tf_mpi_own_call;

/* Or null, if the process does not record or had no room for it. */
struct tf_waiting_table *tf_mpi_waiting_table(void);

struct tf_thread_call *tf_mpi_claim_open_call(void);

TF_INLINE struct tf_thread_call *tf_mpi_open_call(void)
{
    return TF_LIKELY(tf_mpi_own_call) ? tf_mpi_own_call : tf_mpi_claim_open_call();
}

/* An image may be taken at any instant, so this comes after the other fields. */
TF_INLINE void tf_mpi_publish_call(struct tf_thread_call *open, const struct tf_region *region,
                                   enum tf_open_kind kind)
{
    open->region = (uintptr_t)region;
    TF_STORE(open->calls, open->calls + 1);
    TF_RELEASE(open->kind, kind);
}

TF_INLINE void tf_mpi_open(const struct tf_region *region, enum tf_open_kind kind)
{
    tf_mpi_publish_call(tf_mpi_open_call(), region, kind);
}

TF_INLINE void tf_mpi_open_messages(const struct tf_region *region, MPI_Comm comm, int to, int tag,
                                    int from, int from_tag)
{
    struct tf_thread_call *open = tf_mpi_open_call();
    open->comm = TF_MPI_HANDLE(comm);
    open->send = (struct tf_open_envelope){to, tag};
    open->receive = (struct tf_open_envelope){from, from_tag};
    tf_mpi_publish_call(open, region, TF_OPEN_MESSAGES);
}

TF_INLINE void tf_mpi_open_collective(const struct tf_region *region, enum tf_open_kind kind,
                                      MPI_Comm comm, int operation, int root)
{
    struct tf_thread_call *open = tf_mpi_open_call();
    open->comm = TF_MPI_HANDLE(comm);
    open->receive = (struct tf_open_envelope){root, operation};
    tf_mpi_publish_call(open, region, kind);
}

TF_INLINE void tf_mpi_open_wait(const struct tf_region *region, enum tf_open_kind kind, int count,
                                const MPI_Request *handles)
{
    struct tf_thread_call *open = tf_mpi_open_call();
    /* Not read back from `open`: threads that found no room share one. */
    uint32_t given = open->count = handles && count > 0 ? (uint32_t)count : 0;
    for (uint32_t i = 0; i < given && given <= TF_OPEN_HANDLES; i++)
        open->handles[i] = TF_MPI_HANDLE(handles[i]);
    tf_mpi_publish_call(open, region, kind);
}

TF_INLINE struct tf_thread_call *tf_mpi_open_poll(const struct tf_region *region)
{
    struct tf_thread_call *open = tf_mpi_open_call();
    if (open->kind != TF_OPEN_POLLS) {
        open->count = open->polled = 0;
        open->receive.peer = MPI_PROC_NULL;
        tf_mpi_publish_call(open, region, TF_OPEN_POLLS);
    }
    TF_STORE(open->polls, open->polls + 1);
    return open;
}

TF_INLINE void tf_mpi_open_test(const struct tf_region *region, int count,
                                const MPI_Request *handles)
{
    struct tf_thread_call *open = tf_mpi_open_poll(region);
    if (count > (int)TF_OPEN_HANDLES)
        open->count = (uint32_t)count;
    for (int i = 0; handles && i < count && !open->count; i++)
        if (handles[i] != MPI_REQUEST_NULL)
            open->handles[open->polled++ % TF_OPEN_HANDLES] = TF_MPI_HANDLE(handles[i]);
}

TF_INLINE void tf_mpi_open_probe(const struct tf_region *region, MPI_Comm comm, int peer, int tag)
{
    struct tf_thread_call *open = tf_mpi_open_poll(region);
    open->comm = TF_MPI_HANDLE(comm);
    open->receive = (struct tf_open_envelope){peer, tag};
}

TF_INLINE void tf_mpi_close_call(void)
{
    TF_STORE(tf_mpi_own_call->kind, TF_OPEN_NONE);
}

TF_INLINE void tf_mpi_close_poll(bool found_something)
{
    if (found_something)
        tf_mpi_close_call();
}

/* For a call that gets communication under way and does not wait. */
TF_INLINE void tf_mpi_note_progress(void)
{
    struct tf_thread_call *open = tf_mpi_open_call();
    TF_STORE(open->calls, open->calls + 1);
    TF_STORE(open->kind, TF_OPEN_NONE);
}

#endif
