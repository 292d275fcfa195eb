#include "hooks/openmp/parallel.h"

#include <stdlib.h>

#include "hooks/hook.h"
#include "hooks/openmp/stack.h"
#include "hooks/openmp/teams.h"

/* If this is a worker and its master has joined, leaves all its constructs as of that time. */
static bool catch_up(struct tf_omp_thread *self)
{
    if (!self->is_worker || !tf_team_catch_up(TF_FRAME_ADDRESS()))
        return false;
    self->is_worker = false;
    self->depth = 0;
    return true;
}

/* Whether the current implicit task ends at a join on another thread. The runtime reports that end
 * when the next region begins or, after tasks, even before the master knows of it. Either way it is
 * left to catch_up: only then is the team known. */
static bool ends_with_master(const struct tf_omp_thread *self)
{
    return self->is_worker && tf_self->team_slot && tf_omp_find(self, TF_OMP_IMPLICIT_TASK) == 1;
}

static struct tf_fork *next_fork(struct tf_omp_thread *self, unsigned threads)
{
    struct tf_fork **link = self->fork ? &self->fork->inner : &self->outermost;
    if (!*link && (*link = aligned_alloc(_Alignof(struct tf_fork), sizeof **link)))
        **link = (struct tf_fork){.outer = self->fork};
    if (!*link)
        return NULL;
    struct tf_fork *fork = self->fork = *link;
    fork->requested = threads;
    fork->size = 0;
    if (threads > TF_MAX_THREADS)
        threads = TF_MAX_THREADS;
    if (threads > fork->capacity) {
        free(fork->members);
        fork->members = calloc(threads, sizeof *fork->members);
        fork->capacity = fork->members ? threads : 0;
    }
    return fork;
}

void tf_omp_on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned threads, int flags, const void *address)
{
    (void)task, (void)frame;
    struct tf_omp_thread *self = tf_omp_current();
    parallel->ptr = NULL;
    if (!self)
        return;
    if ((unsigned)flags & ompt_parallel_league) {
        tf_omp_begin(self, TF_OMP_TEAMS, address);
        return;
    }
    struct tf_fork *fork = next_fork(self, threads ? threads : 1);
    if (!fork)
        return;
    uintptr_t site = tf_omp_site_of(self, address), sp = TF_FRAME_ADDRESS();
    struct tf_region *region = tf_construct_region(TF_OMP_PARALLEL, site);
    fork->task = tf_construct_region(TF_OMP_IMPLICIT_TASK, site);
    struct tf_thread_state *state = region && fork->task ? tf_hook_begin(sp) : NULL;
    tf_omp_push(self, TF_OMP_PARALLEL, state ? region : NULL);
    if (!state)
        return;
    tf_enter(state, (uintptr_t)region, sp, TF_BY_REGION);
    tf_team_fork(state, fork, region);
    tf_hook_end(state);
    parallel->ptr = fork;
}

/* Leaves the master's implicit task or its parallel region, with the team's records for it. */
static void leave_as_master(struct tf_omp_thread *self, uint32_t depth)
{
    tf_omp_leave_down_to(self, depth);
    const struct tf_omp_open *construct = &self->open[--self->depth];
    struct tf_fork *fork = self->fork;
    uintptr_t sp = TF_FRAME_ADDRESS();
    struct tf_thread_state *state = construct->region ? tf_hook_begin(sp) : NULL;
    if (!state) {
        fork->size = 0;
        return;
    }
    bool framed = tf_leave_begin(state, (uintptr_t)construct->region, sp, TF_BY_REGION);
    if (construct->kind == TF_OMP_IMPLICIT_TASK) {
        if (!framed) {
            tf_tick(state);
            fork->task_start = 0;
        }
        tf_team_end(state, fork);
    } else if (framed) {
        tf_team_join(state, fork);
    }
    if (framed)
        tf_leave_finish(state, NULL, 0);
    tf_hook_end(state);
}

void tf_omp_on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags,
                            const void *address)
{
    (void)parallel, (void)task, (void)address;
    struct tf_omp_thread *self = tf_omp_current();
    if (self && ((unsigned)flags & ompt_parallel_league)) {
        tf_omp_end(self, TF_OMP_TEAMS);
    } else if (self && tf_omp_find(self, TF_OMP_PARALLEL)) {
        leave_as_master(self, tf_omp_find(self, TF_OMP_PARALLEL));
        self->fork = self->fork->outer;
    }
}

static void begin_implicit_task(struct tf_omp_thread *self, struct tf_fork *fork, unsigned size,
                                unsigned number)
{
    if (number && !catch_up(self))
        tf_omp_leave_down_to(self, 0);
    struct tf_thread_state *state = fork ? tf_hook_begin(TF_FRAME_ADDRESS()) : NULL;
    tf_omp_push(self, TF_OMP_IMPLICIT_TASK, state ? fork->task : NULL);
    if (number)
        self->is_worker = state;
    if (state) {
        tf_team_begin(state, fork, number, size);
        tf_hook_end(state);
    } else if (fork && number < fork->capacity) {
        fork->members[number].slot = 0;
    }
}

void tf_omp_on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned size, unsigned number, int flags)
{
    (void)task;
    struct tf_omp_thread *self = tf_omp_current();
    if (!self)
        return;
    if ((unsigned)flags & ompt_task_initial) {
        catch_up(self);
        return;
    }
    if (endpoint == ompt_scope_begin) {
        begin_implicit_task(self, parallel ? parallel->ptr : NULL, size, number);
        return;
    }
    uint32_t depth = tf_omp_find(self, TF_OMP_IMPLICIT_TASK);
    if (depth > 1 && self->open[depth - 2].kind == TF_OMP_PARALLEL) {
        leave_as_master(self, depth);
    } else if (!catch_up(self) && !ends_with_master(self)) {
        tf_omp_end_at(self, depth);
        self->is_worker &= self->depth > 0;
    }
}

void tf_omp_end_implicit_barrier(bool is_last)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (self && !catch_up(self) && !(is_last && ends_with_master(self)))
        tf_omp_end(self, TF_OMP_IMPLICIT_BARRIER);
}

void tf_omp_on_thread_end(ompt_data_t *data)
{
    (void)data;
    struct tf_omp_thread *self = tf_omp_self;
    if (!self)
        return;
    if (TF_ACQUIRE(tf_process.recording))
        catch_up(self);
    tf_omp_self = NULL;
    /* If it exits from inside a region, workers may be yet to read their fork. */
    for (struct tf_fork *fork = self->fork ? NULL : self->outermost, *inner; fork; fork = inner) {
        inner = fork->inner;
        free(fork->members);
        free(fork);
    }
    free(self->open);
    free(self);
}
