#include "hooks/openmp/tool.h"

#include <stdlib.h>
#include <unistd.h>

#include "hooks/openmp/locks.h"
#include "hooks/openmp/parallel.h"
#include "loader/scan.h"
#include "process/children.h"
#include "process/module.h"
#include "process/warnings.h"
#include "record/core/region.h"

/* OMPT dictates the parameters of the callbacks. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Whether the current implicit task ends at a join on another thread. The runtime reports that end
 * when the next region begins or, after tasks, even before the master knows of it. Either way it is
 * left to tf_omp_catch_up: only then is the team known. */
static bool ends_with_master(const struct tf_omp_thread *self)
{
    return self->is_worker && tf_self->team_slot && tf_omp_find(self, TF_OMP_IMPLICIT_TASK) == 1;
}

/* For `target nowait`, LLVM's runtime starts a thread that forks a team of hidden helpers, which
 * wait for tasks until the program ends. Only those tasks are recorded. The team is the only one
 * that an initial thread other than the main one forks from the runtime's own code. */
static const char helper_team;
static _Thread_local bool is_initial_thread __attribute__((tls_model("initial-exec")));

static void on_thread_begin(ompt_thread_t type, ompt_data_t *data)
{
    is_initial_thread = type == ompt_thread_initial;
}

static bool forks_helpers(const struct tf_omp_thread *self, const void *address)
{
    return self->depth == 0 && (uintptr_t)address - tf_omp_runtime_low < tf_omp_runtime_size &&
           is_initial_thread && tf_tid() != getpid();
}

/* Like tf_omp_current, but null for a helper that runs no task. */
static struct tf_omp_thread *current_at_work(void)
{
    struct tf_omp_thread *self = tf_omp_current();
    return self && self->depth == 0 && self->is_helper ? NULL : self;
}

static void mark_helper(void)
{
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        tf_team_mark_helper(state);
        tf_hook_end(state);
    }
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned threads, int flags, const void *address)
{
    struct tf_omp_thread *self = tf_omp_current();
    parallel->ptr = NULL;
    if (!self)
        tf_children_count_call();
    else if ((unsigned)flags & ompt_parallel_league)
        tf_omp_begin(self, TF_OMP_TEAMS, address);
    else if (forks_helpers(self, address))
        parallel->ptr = (void *)&helper_team;
    else
        parallel->ptr = tf_omp_fork(self, threads ? threads : 1, address);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags,
                            const void *address)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (self && ((unsigned)flags & ompt_parallel_league))
        tf_omp_end(self, TF_OMP_TEAMS);
    else if (self)
        tf_omp_join(self);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned size, unsigned number, int flags)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (!self)
        return;
    if ((unsigned)flags & ompt_task_initial) {
        tf_omp_catch_up(self);
        return;
    }
    if (endpoint == ompt_scope_begin && parallel && parallel->ptr == &helper_team) {
        self->is_helper = true;
        return;
    }
    if (endpoint == ompt_scope_begin) {
        tf_omp_begin_implicit_task(self, parallel ? parallel->ptr : NULL, size, number);
        return;
    }
    if (!tf_omp_end_masters_task(self) && !tf_omp_catch_up(self) && !ends_with_master(self)) {
        tf_omp_end(self, TF_OMP_IMPLICIT_TASK);
        self->is_worker &= self->depth > 0;
    }
}

static void on_thread_end(ompt_data_t *data)
{
    tf_omp_end_thread();
}

static void on_scope(ompt_scope_endpoint_t endpoint, enum tf_construct kind, const void *address)
{
    struct tf_omp_thread *self = current_at_work();
    if (!self)
        return;
    if (endpoint != ompt_scope_begin) {
        tf_omp_end(self, kind);
        return;
    }
    if (tf_omp_follows_worksharing(kind))
        tf_omp_end_worksharing(self);
    tf_omp_begin(self, kind, address);
}

static void on_work(ompt_work_t work, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, uint64_t count, const void *address)
{
    if (work == ompt_work_single_other || work == ompt_work_scope) {
        struct tf_omp_thread *self = endpoint == ompt_scope_begin ? tf_omp_current() : NULL;
        if (self)
            tf_omp_end_worksharing(self);
        return;
    }
    on_scope(endpoint,
             work == ompt_work_sections          ? TF_OMP_SECTIONS
             : work == ompt_work_single_executor ? TF_OMP_SINGLE
             : work == ompt_work_workshare       ? TF_OMP_WORKSHARE
             : work == ompt_work_distribute      ? TF_OMP_DISTRIBUTE
             : work == ompt_work_taskloop        ? TF_OMP_TASKLOOP
                                                 : TF_OMP_LOOP,
             address);
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                      const void *address)
{
    on_scope(endpoint, TF_OMP_MASKED, address);
}

/* Tasks that run meanwhile are its children, so its exclusive time is all waiting. */
static void on_wait(ompt_sync_region_t sync, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, const void *address)
{
    /* Only the first thread of a league is shown in it: the others would wait until the next. */
    if (sync == ompt_sync_region_barrier_teams && endpoint == ompt_scope_begin)
        return;
    enum tf_construct kind = sync == ompt_sync_region_barrier_explicit ? TF_OMP_BARRIER
                             : sync == ompt_sync_region_taskwait       ? TF_OMP_TASKWAIT
                             : sync == ompt_sync_region_taskgroup      ? TF_OMP_TASKGROUP_WAIT
                                                                       : TF_OMP_IMPLICIT_BARRIER;
    /* A worker leaves a region's last barrier at the join. At its end, OMPT names no region. */
    if (kind == TF_OMP_IMPLICIT_BARRIER && endpoint != ompt_scope_begin) {
        struct tf_omp_thread *self = tf_omp_current();
        if (self && !tf_omp_catch_up(self) && (parallel || !ends_with_master(self)))
            tf_omp_end(self, kind);
    } else {
        on_scope(endpoint, kind, address);
    }
}

static void on_task_create(ompt_data_t *creator, const ompt_frame_t *frame, ompt_data_t *task,
                           int flags, int has_dependences, const void *address)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (self && ((unsigned)flags & ompt_task_taskwait))
        tf_omp_begin(self, TF_OMP_TASKWAIT, address);
    else if (self && ((unsigned)flags & (ompt_task_explicit | ompt_task_target)))
        task->ptr = tf_construct_region(TF_OMP_TASK, tf_omp_site_of(self, address));
}

/* The depth of an explicit task that runs or is suspended on this thread, or 0. */
static uint32_t find_task(const struct tf_omp_thread *self, const ompt_data_t *task)
{
    for (uint32_t depth = self->depth; depth && task->ptr; depth--)
        if (self->open[depth - 1].kind == TF_OMP_TASK && self->open[depth - 1].task == task)
            return depth;
    return 0;
}

/* A task runs on the stack of the one that it suspends. An untied task gives its thread back at
 * each scheduling point, and every such part is a call of its own. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (!self || status == ompt_task_early_fulfill || status == ompt_task_late_fulfill)
        return;
    if (status == ompt_taskwait_complete) {
        tf_omp_end(self, TF_OMP_TASKWAIT);
        return;
    }
    uint32_t depth = prior ? find_task(self, prior) : 0;
    bool switches = status == ompt_task_switch || status == ompt_task_yield;
    if (!switches || (depth && self->open[depth - 1].resumes == next)) {
        tf_omp_end_at(self, depth);
        return;
    }
    /* If another thread completes an untied task, its last part may end without a callback. */
    for (uint32_t stale; (stale = tf_omp_find(self, TF_OMP_TASK)) > depth;)
        tf_omp_end_at(self, stale);
    if (next && next->ptr) {
        struct tf_omp_open *construct = tf_omp_enter(self, TF_OMP_TASK, next->ptr);
        construct->task = next;
        construct->resumes = prior;
        if (self->is_helper)
            mark_helper();
    }
}

static enum tf_construct wait_for(ompt_mutex_t mutex)
{
    return mutex == ompt_mutex_critical  ? TF_OMP_CRITICAL_WAIT
           : mutex == ompt_mutex_ordered ? TF_OMP_ORDERED_WAIT
           : mutex == ompt_mutex_atomic  ? TF_OMP_ATOMIC_WAIT
                                         : TF_OMP_LOCK_WAIT;
}

static void on_mutex_acquire(ompt_mutex_t mutex, unsigned hint, unsigned implementation,
                             ompt_wait_id_t id, const void *address)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (!self || mutex == ompt_mutex_test_lock || mutex == ompt_mutex_test_nest_lock)
        return;
    /* Older runtimes report a test as a wait, which has no end if it fails. */
    if (self->depth && self->open[self->depth - 1].kind == TF_OMP_LOCK_WAIT)
        tf_omp_leave(self, false);
    tf_omp_lock_awaited(id, false);
    tf_omp_begin(self, wait_for(mutex), address);
}

/* Holding a lock is no region: locks need not be given back in order. */
static void on_mutex_acquired(ompt_mutex_t mutex, ompt_wait_id_t id, const void *address)
{
    struct tf_omp_thread *self = tf_omp_current();
    if (!self)
        return;
    tf_omp_end(self, wait_for(mutex));
    if (mutex == ompt_mutex_critical || mutex == ompt_mutex_ordered)
        tf_omp_begin(self, mutex == ompt_mutex_critical ? TF_OMP_CRITICAL : TF_OMP_ORDERED,
                     address);
    else
        tf_omp_lock_note(id, true);
}

static void on_mutex_released(ompt_mutex_t mutex, ompt_wait_id_t id, const void *address)
{
    if (mutex == ompt_mutex_critical || mutex == ompt_mutex_ordered)
        on_scope(ompt_scope_end, mutex == ompt_mutex_critical ? TF_OMP_CRITICAL : TF_OMP_ORDERED,
                 address);
    else
        tf_omp_lock_note(id, false);
}

/* The thread held the lock already. */
static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t id, const void *address)
{
    if (endpoint == ompt_scope_begin)
        on_mutex_acquired(ompt_mutex_nest_lock, id, address);
}

/* The compound literal checks the function's type. */
#define CALLBACK(event, type, function)                                                            \
    {ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){function}, #event}

static void set_callbacks(ompt_set_callback_t set)
{
    const struct {
        ompt_callbacks_t event;
        ompt_callback_t function;
        const char *name;
    } callbacks[] = {
        CALLBACK(parallel_begin, parallel_begin, on_parallel_begin),
        CALLBACK(parallel_end, parallel_end, on_parallel_end),
        CALLBACK(implicit_task, implicit_task, on_implicit_task),
        CALLBACK(work, work, on_work),
        CALLBACK(masked, masked, on_masked),
        CALLBACK(sync_region_wait, sync_region, on_wait),
        CALLBACK(task_create, task_create, on_task_create),
        CALLBACK(task_schedule, task_schedule, on_task_schedule),
        CALLBACK(mutex_acquire, mutex_acquire, on_mutex_acquire),
        CALLBACK(mutex_acquired, mutex, on_mutex_acquired),
        CALLBACK(mutex_released, mutex, on_mutex_released),
        CALLBACK(nest_lock, nest_lock, on_nest_lock),
        CALLBACK(thread_begin, thread_begin, on_thread_begin),
        CALLBACK(thread_end, thread_end, on_thread_end),
    };
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++)
        if (set(callbacks[i].event, callbacks[i].function) < ompt_set_impossible)
            tf_warn("the OpenMP runtime does not report '%s' events", callbacks[i].name);
}

static bool exiting;

/* As a destructor or through atexit, it runs before the runtime's destructor. */
__attribute__((destructor)) static void note_exit(void)
{
    TF_STORE(exiting, true);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    if (!set || !tf_teams_init()) {
        tf_warn("OpenMP constructs are not traced: %s",
                set ? "the tables are full" : "the runtime takes no callbacks");
        return 0;
    }
    tf_modules_scan();
    const struct tf_loaded *runtime = tf_loaded_at((uintptr_t)lookup);
    if (runtime && !runtime->module.is_program) {
        tf_omp_runtime_low = runtime->module.low;
        tf_omp_runtime_size = runtime->module.high - tf_omp_runtime_low;
    }
    set_callbacks(set);
    atexit(note_exit);
    tf_hook_is_active(TF_HOOK_OPENMP);
    TF_STORE(tf_omp_tool_started, true);
    return 1;
}

/* The runtime starts again after a hard pause, but without its tool. */
static void finalize(ompt_data_t *data)
{
    if (!TF_LOAD(exiting) && !tf_is_unloading() && TF_ACQUIRE(tf_process.recording))
        tf_warn("OpenMP constructs are not traced from where the program shut the runtime down, "
                "which then reports to no tool; pause it with omp_pause_soft, not omp_pause_hard");
}

ompt_start_tool_result_t tf_openmp_tool = {initialize, finalize, {0}};
