#include "mpi/call/call.h"

#include "mpi/library/imports.h"
#include "record/core/region.h"
#include "runtime/start.h"

TF_MPI_THREAD_LOCAL struct tf_mpi_outer tf_mpi_outer;
TF_MPI_THREAD_LOCAL struct tf_mpi_caller tf_mpi_awaited_caller;

bool tf_mpi_is_internal(enum tf_mpi_id id, struct tf_mpi_site site)
{
    if (!tf_mpi_has_outer(site))
        return false;

    /* A callback that ends in a tail call looks as if the library had made that call. Missing a
     * message or a communicator would cost more than counting a call too many. */
    const struct tf_mpi_description *outer = &tf_mpi_descriptions[tf_mpi_outer.id];
    if (!tf_mpi_outer.awaited && (outer->flags & TF_MPI_CALLS_BACK) &&
        (tf_mpi_descriptions[id].flags & TF_MPI_HAS_CODE))
        return false;
    return tf_mpi_owns(site.caller);
}

static struct tf_region *define_region(enum tf_mpi_id id)
{
    const struct tf_mpi_description *description = &tf_mpi_descriptions[id];
    struct tf_region_spec spec = {.name = description->profiling_name + 1,
                                  .class_ = description->class_,
                                  .role = description->role,
                                  .activity = TF_ACTIVITY_MPI};
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    struct tf_region *region = tf_region_define(state, &spec);
    if (state)
        tf_hook_end(state);
    tf_hook_is_active(TF_HOOK_MPI);
    return region;
}

bool tf_mpi_begin_slowly(struct tf_mpi_call *call, enum tf_mpi_id id, struct tf_mpi_site site)
{
    struct tf_mpi_function *function = &tf_mpi_functions[id];
    bool fits = tf_mpi_library_fits();
    if (!call->target) {
        call->target = tf_mpi_find(tf_mpi_descriptions[id].profiling_name + 1);
        TF_STORE(function->next, call->target);
    }
    if (!fits)
        return false;
    if (tf_mpi_is_awaited(id, site)) {
        if (tf_mpi_outer.by_profiling_name)
            call->target = tf_mpi_real(id);
        call->returns_to = tf_mpi_awaited_caller.address;
        call->is_nested = tf_mpi_awaited_caller.is_nested;
        tf_mpi_outer.awaited = false;
    } else if (tf_mpi_is_internal(id, site)) {
        return false;
    } else {
        call->is_nested = tf_mpi_outer.sp;
    }
    call->outer = tf_mpi_outer;
    if (call->region)
        return true;

    /* A rank that does not record has its part in MPI_Init all the same. */
    bool initializes = id == TF_MPI_Init || id == TF_MPI_Init_thread;
    if (initializes ? !tf_start() : !tf_image())
        return initializes;
    call->region = TF_ACQUIRE(function->region);
    if (!call->region) {
        call->region = define_region(id);
        TF_RELEASE(function->region, call->region);
    }
    if (tf_settings()->call_sites)
        call->shows_caller = true;
    else
        TF_RELEASE(function->quick, call->region);
    return true;
}

static uint32_t call_site_of(const struct tf_mpi_call *call)
{
    struct tf_region_spec spec = {.name = (const char *)tf_image() + call->region->name,
                                  .address = call->returns_to,
                                  .class_ = call->region->class_,
                                  .role = call->region->role,
                                  .activity = TF_ACTIVITY_MPI,
                                  .flags = TF_REGION_SITE};
    return tf_region_define(call->state, &spec)->id;
}

static uint64_t *add_attribute(uint64_t *next, enum tf_attribute which, uint64_t value)
{
    next[0] = which;
    next[1] = value;
    return next + 2;
}

void tf_mpi_leave_slowly(const struct tf_mpi_call *call)
{
    uint64_t attributes[8], *next = attributes;
    if (call->bytes != TF_MPI_NO_BYTES) {
        if (call->world_rank != TF_MPI_NO_RANK)
            next = add_attribute(next, TF_ATTRIBUTE_PEER, call->world_rank);
        if (call->tag != MPI_ANY_TAG)
            next = add_attribute(next, TF_ATTRIBUTE_TAG, (uint32_t)call->tag);
        next = add_attribute(next, TF_ATTRIBUTE_BYTES, call->bytes);
    }
    if (call->shows_caller)
        next = add_attribute(next, TF_ATTRIBUTE_CALLER, call_site_of(call));
    tf_leave_finish(call->state, attributes, (unsigned)(next - attributes) / 2);
}

void tf_mpi_leave(const struct tf_mpi_call *call)
{
    bool is_usual = tf_wrapper_is_plain(call->state) && !call->shows_caller &&
                    call->bytes != TF_MPI_NO_BYTES && call->world_rank != TF_MPI_NO_RANK &&
                    call->tag != MPI_ANY_TAG;
    if (!is_usual || !tf_mpi_leave_quickly(call))
        tf_mpi_leave_slowly(call);
}
