/* One MPI call as a region.
 *
 *   tf_mpi_begin     enters it; if that is false, the call is passed on and that is all
 *   call.target      the library's function: the thread is not open, and no lock is held
 *   tf_mpi_return    reads the clock. From here on the thread is open, if it records.
 *   tf_mpi_end       leaves it
 *
 * Messages are numbered between the last two, whether or not the call has a frame. */
#ifndef TF_RECORD_MPI_CALL_H
#define TF_RECORD_MPI_CALL_H

#include "record/call.h"
#include "record/mpi/library.h"
#include "record/polls.h"
#include "record/write.h"

/* The innermost MPI call that this thread is in. */
struct tf_mpi_outer {
    uintptr_t sp; /* 0 if there is none */
    uint16_t id;
    bool awaited;           /* it is a Fortran binding that has yet to call its C function */
    bool by_profiling_name; /* it is calling that as PMPI_Name */
};

#define TF_MPI_THREAD_LOCAL TF_HIDDEN _Thread_local __attribute__((tls_model("initial-exec")))
extern TF_MPI_THREAD_LOCAL struct tf_mpi_outer tf_mpi_outer;
extern TF_MPI_THREAD_LOCAL uintptr_t tf_mpi_fortran_caller;

#define TF_MPI_MAX_ATTRIBUTES 4

struct tf_mpi_call {
    tf_code *target;
    struct tf_region *region;
    uintptr_t sp;
    uintptr_t caller; /* 0 unless call sites are recorded */
    struct tf_mpi_outer outer;
    struct tf_local *local; /* while it is open and the call is its top frame; else null */
    bool is_nested;         /* in a callback from another MPI call */
    bool polls;
    bool found_nothing;
    unsigned attribute_count;
    uint64_t attributes[2 * TF_MPI_MAX_ATTRIBUTES];
};

static inline bool tf_mpi_is_awaited(enum tf_mpi_id id, struct tf_mpi_site site)
{
    return tf_mpi_outer.awaited && tf_mpi_outer.id == id && site.sp < tf_mpi_outer.sp;
}

/* Whether MPI makes this call to itself. */
bool tf_mpi_is_internal(enum tf_mpi_id id, struct tf_mpi_site site);

bool tf_mpi_begin_slowly(struct tf_mpi_call *call, enum tf_mpi_id id, struct tf_mpi_site site);
void tf_mpi_add_call_site(struct tf_mpi_call *call);

TF_INLINE struct tf_local *tf_mpi_open(const struct tf_mpi_call *call)
{
    return call->polls ? tf_open_poll(call->sp) : tf_open(call->sp);
}

TF_INLINE void tf_mpi_enter(struct tf_mpi_call *call)
{
    struct tf_local *local = tf_mpi_open(call);
    if (TF_LIKELY(local)) {
        tf_enter(local, (uintptr_t)call->region, call->sp, TF_BY_FRAME);
        tf_close(local);
    } else {
        tf_count_untimed((uintptr_t)call->region);
    }
}

TF_INLINE bool tf_mpi_begin(struct tf_mpi_call *call, enum tf_mpi_id id, struct tf_mpi_site site,
                            bool polls)
{
    call->region = TF_ACQUIRE(tf_mpi_functions[id].quick);
    call->target = TF_LOAD(tf_mpi_functions[id].next);
    call->sp = site.sp;
    call->caller = 0;
    call->outer = (struct tf_mpi_outer){0};
    call->is_nested = false;
    call->polls = polls;
    call->found_nothing = false;
    call->attribute_count = 0;
    if (TF_UNLIKELY(!call->region || tf_mpi_outer.sp) && !tf_mpi_begin_slowly(call, id, site))
        return false;
    tf_mpi_outer = (struct tf_mpi_outer){site.sp, (uint16_t)id, false, false};
    if (TF_LIKELY(call->region))
        tf_mpi_enter(call);
    return true;
}

TF_INLINE void tf_mpi_return(struct tf_mpi_call *call)
{
    struct tf_local *local = call->region ? tf_mpi_open(call) : NULL;
    if (TF_LIKELY(local) &&
        TF_UNLIKELY(!tf_leave_begin(local, (uintptr_t)call->region, call->sp, TF_BY_FRAME))) {
        tf_close(local);
        local = NULL;
    }
    call->local = local;
}

TF_INLINE void tf_mpi_attribute(struct tf_mpi_call *call, enum tf_attribute which, uint64_t value)
{
    call->attributes[2 * call->attribute_count] = which;
    call->attributes[2 * call->attribute_count++ + 1] = value;
}

/* It may be repeated. */
TF_INLINE void tf_mpi_end(struct tf_mpi_call *call)
{
    tf_mpi_outer = call->outer;
    if (TF_UNLIKELY(!call->local))
        return;
    if (call->found_nothing) {
        tf_leave_poll(call->local);
    } else {
        if (TF_UNLIKELY(call->caller))
            tf_mpi_add_call_site(call);
        tf_leave_finish(call->local, call->attributes, call->attribute_count);
    }
    tf_close(call->local);
    call->local = NULL;
}

#endif
