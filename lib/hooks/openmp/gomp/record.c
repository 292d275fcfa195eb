#include "hooks/openmp/gomp/record.h"

#include "hooks/openmp/gomp/threads.h"
#include "hooks/openmp/locks.h"
#include "process/children.h"

/* The arguments that each function which starts a team begins with. */
enum { BODY, DATA, THREADS };

uintptr_t tf_gomp_record(tf_gomp_handler *handler, struct tf_gomp_call *call, uintptr_t sp)
{
    struct tf_omp_thread *self = tf_gomp_current();
    if (!self) {
        if (tf_gomp_starts_team(call->id))
            tf_children_count_call();
        return tf_gomp_invoke(call);
    }
    /* It may now be in a team whose start we did not see. */
    if (self->is_worker)
        tf_omp_catch_up(self);
    /* If this is a tail call, the construct still lies in the function that made it. */
    struct tf_thread_state *state = tf_self->flags.own & TF_OWN_TAIL ? tf_hook_begin(sp) : NULL;
    if (state) {
        tf_tail_call_continue(state, sp);
        tf_hook_end(state);
    }
    uintptr_t result = handler(self, call);
    if ((state = tf_hook_begin(sp))) {
        tf_unwind(state, sp);
        tf_hook_end(state);
    }
    return result;
}

/* Returns the implicit task's depth, or 0 if there is none. */
static uint32_t begin_body(struct tf_fork *fork, unsigned size, unsigned number)
{
    struct tf_omp_thread *self = tf_gomp_current();
    if (!self)
        return 0;
    if (number)
        tf_gomp_admit(fork, size, number);
    tf_omp_begin_implicit_task(self, fork, size, number);
    uint32_t depth = self->depth;
    if (fork && fork->combined != TF_OMP_PARALLEL && tf_omp_current()) {
        tf_omp_begin(self, fork->combined, NULL);
        self->open[depth].is_combined = true;
    }
    return depth;
}

static void end_body(uint32_t depth, unsigned size)
{
    struct tf_omp_thread *self = depth ? tf_omp_current() : NULL;
    if (!self)
        return;
    tf_omp_leave_down_to(self, depth);
    if (size > 1)
        tf_omp_begin(self, TF_OMP_IMPLICIT_BARRIER, NULL);
}

static void run_body(void *data)
{
    struct tf_fork *fork = data;
    unsigned size = (unsigned)tf_gomp_traced->team_size();
    uint32_t depth = begin_body(fork, size, (unsigned)tf_gomp_traced->thread_number());
    fork->body(fork->data);
    end_body(depth, size);
}

/* Null if the region is not recorded, and keeps its own body. */
static struct tf_fork *fork_team(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uintptr_t *arguments = call->arguments;
    unsigned threads = (unsigned)arguments[THREADS] ?: (unsigned)tf_gomp_traced->max_threads();
    struct tf_fork *fork = tf_omp_fork(self, threads, call->site);
    if (!fork)
        return NULL;
    fork->body = (void (*)(void *))arguments[BODY];
    fork->data = (void *)arguments[DATA];
    fork->combined = (uint8_t)call->kind;
    if (call->id == TF_GOMP_parallel_reductions)
        fork->reductions = *(void **)fork->data;
    arguments[BODY] = (uintptr_t)run_body;
    arguments[DATA] = (uintptr_t)fork;
    return fork;
}

static void join_team(struct tf_omp_thread *self)
{
    tf_omp_end(self, TF_OMP_IMPLICIT_BARRIER);
    if (tf_omp_end_masters_task(self))
        tf_omp_join(self);
}

uintptr_t tf_gomp_parallel(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    if (!fork_team(self, call))
        begin_body(NULL, 0, 0);
    uintptr_t result = tf_gomp_invoke(call);
    join_team(self);
    return result;
}

uintptr_t tf_gomp_parallel_start(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    struct tf_fork *fork = fork_team(self, call);
    uintptr_t result = tf_gomp_invoke(call);
    begin_body(fork, (unsigned)tf_gomp_traced->team_size(), 0);
    return result;
}

uintptr_t tf_gomp_parallel_end(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uint32_t depth = tf_omp_masters_task(self);
    end_body(depth, (unsigned)tf_gomp_traced->team_size());
    uintptr_t result = tf_gomp_invoke(call);
    if (depth)
        join_team(self);
    return result;
}

uintptr_t tf_gomp_begin(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    tf_omp_end_worksharing(self);
    tf_omp_begin(self, call->kind, call->site);
    return tf_gomp_invoke(call);
}

/* The call takes the construct's place, as GCC gives it no line of its own. */
static void end_work(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uint32_t depth = tf_omp_find(self, call->kind);
    if (!depth)
        return;
    const struct tf_omp_open *work = &self->open[depth - 1];
    if (work->region)
        call->site = (const void *)work->region->address;
    if (!work->is_combined)
        tf_omp_end_at(self, depth);
}

uintptr_t tf_gomp_end(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    end_work(self, call);
    return tf_gomp_invoke(call);
}

uintptr_t tf_gomp_end_and_wait(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    end_work(self, call);
    return tf_gomp_invoke_in(self, TF_OMP_IMPLICIT_BARRIER, call);
}

uintptr_t tf_gomp_single(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    tf_omp_end_worksharing(self);
    uintptr_t is_chosen = tf_gomp_invoke(call);
    if ((uint8_t)is_chosen)
        tf_omp_begin(self, TF_OMP_SINGLE, call->site);
    return is_chosen;
}

/* The other threads wait in this call for the values of the one that is chosen. */
uintptr_t tf_gomp_single_copy(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uintptr_t values = tf_gomp_invoke_in(self, TF_OMP_IMPLICIT_BARRIER, call);
    if (!values && tf_omp_current())
        tf_omp_begin(self, TF_OMP_SINGLE, call->site);
    return values;
}

uintptr_t tf_gomp_acquire(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uintptr_t result = tf_gomp_invoke_in(
        self, call->kind == TF_OMP_CRITICAL ? TF_OMP_CRITICAL_WAIT : TF_OMP_ORDERED_WAIT, call);
    tf_omp_begin(self, call->kind, call->site);
    return result;
}

/* The others need not wait for our records. */
uintptr_t tf_gomp_release(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    uintptr_t result = tf_gomp_invoke(call);
    tf_omp_end(self, call->kind);
    return result;
}

uintptr_t tf_gomp_lock(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    tf_omp_lock_awaited(call->arguments[0], true);
    uintptr_t result = tf_gomp_invoke_in(self, call->kind, call);
    tf_omp_lock_note(call->arguments[0], true);
    return result;
}

uintptr_t tf_gomp_around(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    return tf_gomp_invoke_in(self, call->kind, call);
}

uintptr_t tf_gomp_pass(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    (void)self;
    return tf_gomp_invoke(call);
}
