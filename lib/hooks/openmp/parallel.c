#include "hooks/openmp/parallel.h"

#include <stdlib.h>
#include <sys/param.h>

bool tf_omp_catch_up(struct tf_omp_thread *self)
{
    if (!self->is_worker || !tf_team_catch_up(TF_FRAME_ADDRESS()))
        return false;
    self->is_worker = false;
    self->depth = 0;
    return true;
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
    threads = MIN(threads, TF_MAX_THREADS);
    if (threads > fork->capacity) {
        free(fork->members);
        fork->members = calloc(threads, sizeof *fork->members);
        fork->capacity = fork->members ? threads : 0;
    }
    return fork;
}

struct tf_fork *tf_omp_fork(struct tf_omp_thread *self, unsigned threads, const void *address)
{
    struct tf_fork *fork = next_fork(self, threads);
    if (!fork)
        return NULL;
    uintptr_t site = tf_omp_site_of(self, address), sp = TF_FRAME_ADDRESS();
    struct tf_region *region = tf_construct_region(TF_OMP_PARALLEL, site);
    fork->task = tf_construct_region(TF_OMP_IMPLICIT_TASK, site);
    struct tf_thread_state *state =
        region && fork->task ? tf_hook_begin_call((uintptr_t)region, sp, TF_BY_REGION, false)
                             : NULL;
    tf_omp_push(self, TF_OMP_PARALLEL, state ? region : NULL);
    if (!state)
        return NULL;
    tf_team_fork(state, fork, region);
    tf_hook_end(state);
    return fork;
}

void tf_omp_begin_implicit_task(struct tf_omp_thread *self, struct tf_fork *fork, unsigned size,
                                unsigned number)
{
    if (number && !tf_omp_catch_up(self))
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

bool tf_omp_end_masters_task(struct tf_omp_thread *self)
{
    uint32_t depth = tf_omp_masters_task(self);
    if (depth)
        leave_as_master(self, depth);
    return depth;
}

void tf_omp_join(struct tf_omp_thread *self)
{
    uint32_t depth = tf_omp_find(self, TF_OMP_PARALLEL);
    if (depth) {
        leave_as_master(self, depth);
        self->fork = self->fork->outer;
    }
}

void tf_omp_end_thread(void)
{
    struct tf_omp_thread *self = tf_omp_self;
    if (!self)
        return;
    if (TF_ACQUIRE(tf_process.recording))
        tf_omp_catch_up(self);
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
