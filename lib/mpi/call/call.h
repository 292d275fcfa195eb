/* One MPI call as a region.
 *
 *   tf_mpi_begin     enters it; if that is false, the call is passed on and that is all
 *   call.target      the library's function: the thread is not claimed, and no lock is held
 *   tf_mpi_return    reads the clock. From here on the thread is claimed, if it records.
 *   tf_mpi_end       leaves it
 *
 * Messages are numbered between the last two, whether or not the call has a frame. */
#ifndef TF_MPI_CALL_CALL_H
#define TF_MPI_CALL_CALL_H

#include "hooks/wrapper.h"
#include "mpi/call/open.h"
#include "record/selective/polls.h"

/* The innermost MPI call that this thread is in. */
struct tf_mpi_outer {
    uintptr_t sp; /* 0 if there is none */
    uint16_t id;
    bool awaited;           /* it is a binding or a stub that has yet to call its C function */
    bool by_profiling_name; /* it is calling that as PMPI_Name */
};

/* Where a call that is awaited came from. */
struct tf_mpi_caller {
    uintptr_t address;
    bool is_nested;
};

extern TF_HIDDEN TF_MPI_THREAD_LOCAL struct tf_mpi_outer tf_mpi_outer;
extern TF_HIDDEN TF_MPI_THREAD_LOCAL struct tf_mpi_caller tf_mpi_awaited_caller;

#define TF_MPI_NO_RANK UINT32_MAX
#define TF_MPI_NO_BYTES UINT64_MAX

struct tf_mpi_call {
    tf_code *target;
    struct tf_region *region;
    uintptr_t sp;
    uintptr_t returns_to;
    bool shows_caller; /* call sites are recorded */
    struct tf_mpi_outer outer;
    struct tf_thread_state *state; /* null unless it is claimed, with the call as its top frame */
    bool is_nested;                /* in a callback from another MPI call */
    bool polls;
    bool found_nothing;
    /* Its attributes. Without bytes it has none of the three. */
    uint64_t bytes;
    uint32_t world_rank;
    int tag; /* or MPI_ANY_TAG */
};

static inline bool tf_mpi_is_awaited(enum tf_mpi_id id, struct tf_mpi_site site)
{
    return tf_mpi_outer.awaited && tf_mpi_outer.id == id && site.sp < tf_mpi_outer.sp;
}

/* Whether this call is made during another. */
static inline bool tf_mpi_has_outer(struct tf_mpi_site site)
{
    /* An error handler may have left the outer call by longjmp or an exception. */
    if (site.sp >= tf_mpi_outer.sp)
        tf_mpi_outer = (struct tf_mpi_outer){0};
    return tf_mpi_outer.sp;
}

/* Whether MPI makes this call to itself. */
bool tf_mpi_is_internal(enum tf_mpi_id id, struct tf_mpi_site site);

bool tf_mpi_begin_slowly(struct tf_mpi_call *call, enum tf_mpi_id id, struct tf_mpi_site site);
void tf_mpi_leave(const struct tf_mpi_call *call);
void tf_mpi_leave_slowly(const struct tf_mpi_call *call);

TF_INLINE bool tf_mpi_begin(struct tf_mpi_call *call, enum tf_mpi_id id, struct tf_mpi_site site,
                            bool polls)
{
    call->region = TF_ACQUIRE(tf_mpi_functions[id].quick);
    call->target = TF_LOAD(tf_mpi_functions[id].next);
    call->sp = site.sp;
    call->returns_to = site.caller;
    call->shows_caller = false;
    call->outer = (struct tf_mpi_outer){0};
    call->is_nested = false;
    call->polls = polls;
    call->found_nothing = false;
    call->bytes = TF_MPI_NO_BYTES;
    if (TF_UNLIKELY(!call->region || tf_mpi_outer.sp) && !tf_mpi_begin_slowly(call, id, site))
        return false;
    tf_mpi_outer = (struct tf_mpi_outer){site.sp, (uint16_t)id, false, false};
    if (TF_LIKELY(call->region))
        tf_wrapper_enter(call->region, site.sp, polls);
    return true;
}

TF_INLINE void tf_mpi_return(struct tf_mpi_call *call)
{
    call->state = tf_wrapper_return(call->region, call->sp, call->polls);
}

TF_INLINE void tf_mpi_describe(struct tf_mpi_call *call, uint32_t world_rank, int tag,
                               uint64_t bytes)
{
    call->bytes = bytes;
    call->world_rank = world_rank;
    call->tag = tag;
}

/* Ends a call that tf_wrapper_is_plain and that has all three attributes and no other. False if its
 * bin is nearly full. */
TF_INLINE bool tf_mpi_leave_quickly(const struct tf_mpi_call *call)
{
    const uint64_t attributes[] = {TF_ATTRIBUTE_PEER,   call->world_rank,   TF_ATTRIBUTE_TAG,
                                   (uint32_t)call->tag, TF_ATTRIBUTE_BYTES, call->bytes};
    return tf_end_call(call->state, TF_LEAVE_SHORT, attributes, 3);
}

/* It may be repeated. */
TF_INLINE void tf_mpi_end(struct tf_mpi_call *call)
{
    tf_mpi_outer = call->outer;
    struct tf_thread_state *state = call->state;
    if (TF_UNLIKELY(!state))
        return;
    if (call->found_nothing) {
        if (!tf_polls_absorb(state))
            tf_leave_finish(state, NULL, 0);
    } else if (!tf_wrapper_drop(state)) {
        tf_mpi_leave(call);
    }
    tf_hook_end(state);
    call->state = NULL;
}

#endif
