/* OpenMP constructs: a region for each kind and place in the program, and each thread's stack of
 * those that it is in. A runtime says little of what an end belongs to, and some ends never come,
 * so ends are matched against this stack. */
#ifndef TF_HOOKS_OPENMP_CONSTRUCTS_H
#define TF_HOOKS_OPENMP_CONSTRUCTS_H

#include "base/assert.h"
#include "buffer/tables.h"
#include "hooks/hook.h"

/* X(identifier, name, role, activity). */
#define TF_CONSTRUCTS(X)                                                                           \
    X(PARALLEL, "omp parallel", PARALLEL, OPENMP_RUNTIME)                                          \
    X(TEAMS, "omp teams", PARALLEL, USEFUL)                                                        \
    X(IMPLICIT_TASK, "omp implicit task", CODE, USEFUL)                                            \
    X(TASK, "omp task", TASK, USEFUL)                                                              \
    X(LOOP, "omp for", LOOP, USEFUL)                                                               \
    X(SECTIONS, "omp sections", SECTIONS, USEFUL)                                                  \
    X(SINGLE, "omp single", SINGLE, USEFUL)                                                        \
    X(WORKSHARE, "omp workshare", WORKSHARE, USEFUL)                                               \
    X(DISTRIBUTE, "omp distribute", LOOP, USEFUL)                                                  \
    X(TASKLOOP, "omp taskloop", TASK_CREATE, OPENMP_RUNTIME)                                       \
    X(MASKED, "omp masked", MASTER, USEFUL)                                                        \
    X(CRITICAL, "omp critical", CRITICAL_SBLOCK, USEFUL)                                           \
    X(ORDERED, "omp ordered", ORDERED_SBLOCK, USEFUL)                                              \
    X(BARRIER, "omp barrier", BARRIER, OPENMP_WAIT)                                                \
    X(IMPLICIT_BARRIER, "omp implicit barrier", IMPLICIT_BARRIER, OPENMP_WAIT)                     \
    X(TASKWAIT, "omp taskwait", TASK_WAIT, OPENMP_WAIT)                                            \
    X(TASKGROUP_WAIT, "omp taskgroup wait", TASK_WAIT, OPENMP_WAIT)                                \
    X(CRITICAL_WAIT, "omp critical wait", CRITICAL, OPENMP_WAIT)                                   \
    X(ORDERED_WAIT, "omp ordered wait", ORDERED, OPENMP_WAIT)                                      \
    X(ATOMIC_WAIT, "omp atomic wait", ATOMIC, OPENMP_WAIT)                                         \
    X(LOCK_WAIT, "omp lock wait", WRAPPER, OPENMP_WAIT)

#define TF_ENUMERATOR(id, ...) TF_OMP_##id,
enum tf_construct { TF_CONSTRUCTS(TF_ENUMERATOR) TF_OMP_N };
#undef TF_ENUMERATOR

/* `site` is a return address, or 0. Not inside a hook: the first time, this asks the dynamic
 * linker. Null if the thread does not record. */
struct tf_region *tf_construct_region(enum tf_construct construct, uintptr_t site);

struct tf_omp_open {
    struct tf_region *region; /* null if it was not entered */
    enum tf_construct kind;
    bool is_combined;           /* worksharing that spans the whole body of its parallel region */
    const void *task, *resumes; /* OMPT's explicit task: its own data, and the suspended one's */
};

struct tf_omp_thread {
    struct tf_omp_open *open;
    uint32_t depth, capacity;
    bool is_worker;            /* open[0] is its implicit task in another thread's team */
    bool is_helper;            /* see tool.c */
    bool uses_gomp;            /* gomp/threads.c will hear of its exit */
    struct tf_fork *fork;      /* of the innermost parallel region that it is the master of */
    struct tf_fork *outermost; /* there is one for each depth of nesting, kept for reuse */
};

extern TF_HIDDEN _Thread_local struct tf_omp_thread *tf_omp_self
    __attribute__((tls_model("initial-exec")));

/* Whether a runtime reports through OMPT, and that runtime's own addresses. */
extern TF_HIDDEN bool tf_omp_tool_started;
extern TF_HIDDEN uintptr_t tf_omp_runtime_low, tf_omp_runtime_size;

/* Makes the calling thread's stack, or enlarges it. Null if there is no memory. */
struct tf_omp_thread *tf_omp_grow(void);

/* Null if nothing is to be recorded. Otherwise there is room for one more construct. */
static inline struct tf_omp_thread *tf_omp_current(void)
{
    if (TF_UNLIKELY(!TF_ACQUIRE(tf_process.recording)))
        return NULL;
    struct tf_omp_thread *self = tf_omp_self;
    return TF_LIKELY(self && self->depth < self->capacity) ? self : tf_omp_grow();
}

/* A construct's place in the program. The runtime gives no address for some constructs, and one in
 * its own code for others. They take that of the construct around them. */
static inline uintptr_t tf_omp_site_of(const struct tf_omp_thread *self, const void *address)
{
    if (TF_LIKELY(address && (uintptr_t)address - tf_omp_runtime_low >= tf_omp_runtime_size))
        return (uintptr_t)address;
    const struct tf_region *around = self->depth ? self->open[self->depth - 1].region : NULL;
    return around ? around->address : 0;
}

static inline struct tf_omp_open *tf_omp_push(struct tf_omp_thread *self, enum tf_construct kind,
                                              struct tf_region *region)
{
    TF_ASSERT(self->depth < self->capacity);
    struct tf_omp_open *construct = &self->open[self->depth++];
    construct->region = region;
    construct->kind = kind;
    construct->is_combined = false;
    return construct;
}

TF_INLINE struct tf_omp_open *tf_omp_enter(struct tf_omp_thread *self, enum tf_construct kind,
                                           struct tf_region *region)
{
    struct tf_thread_state *state =
        region ? tf_hook_begin_call((uintptr_t)region, TF_FRAME_ADDRESS(), TF_BY_REGION, false)
               : NULL;
    if (state)
        tf_hook_end(state);
    return tf_omp_push(self, kind, state ? region : NULL);
}

TF_INLINE void tf_omp_begin(struct tf_omp_thread *self, enum tf_construct kind, const void *address)
{
    tf_omp_enter(self, kind, tf_construct_region(kind, tf_omp_site_of(self, address)));
}

/* Leaves the innermost construct. If its end was not reported, functions that were called in it may
 * still run: it then ends with its caller. */
static inline void tf_omp_leave(struct tf_omp_thread *self, bool reported)
{
    TF_ASSERT(self->depth > 0);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the depth never exceeds the capacity
    struct tf_region *region = self->open[--self->depth].region;
    uintptr_t sp = TF_FRAME_ADDRESS();
    struct tf_thread_state *state = region ? tf_hook_begin(sp) : NULL;
    if (!state)
        return;
    if (!reported)
        tf_unwind(state, 0);
    if (reported || state->stored.top->path->region == tf_ref_of(region))
        tf_leave(state, (uintptr_t)region, sp, TF_BY_REGION);
    tf_hook_end(state);
}

/* The depth of the innermost construct of this kind in the current implicit task, or 0. */
static inline uint32_t tf_omp_find(const struct tf_omp_thread *self, enum tf_construct kind)
{
    for (uint32_t depth = self->depth; depth; depth--) {
        if (self->open[depth - 1].kind == kind)
            return depth;
        if (self->open[depth - 1].kind == TF_OMP_IMPLICIT_TASK)
            break;
    }
    return 0;
}

static inline void tf_omp_leave_down_to(struct tf_omp_thread *self, uint32_t depth)
{
    while (self->depth > depth)
        tf_omp_leave(self, false);
}

static inline void tf_omp_end_at(struct tf_omp_thread *self, uint32_t depth)
{
    if (depth) {
        tf_omp_leave_down_to(self, depth);
        tf_omp_leave(self, true);
    }
}

static inline void tf_omp_end(struct tf_omp_thread *self, enum tf_construct kind)
{
    tf_omp_end_at(self, tf_omp_find(self, kind));
}

static inline bool tf_omp_is_worksharing(enum tf_construct kind)
{
    return kind == TF_OMP_LOOP || kind == TF_OMP_SECTIONS || kind == TF_OMP_SINGLE;
}

/* Neither a barrier nor worksharing can lie in worksharing. */
static inline bool tf_omp_follows_worksharing(enum tf_construct kind)
{
    return tf_omp_is_worksharing(kind) || kind == TF_OMP_BARRIER || kind == TF_OMP_IMPLICIT_BARRIER;
}

/* Ends a `single` from gcc, which has no end, or a loop that was cancelled. */
static inline void tf_omp_end_worksharing(struct tf_omp_thread *self)
{
    while (self->depth && tf_omp_is_worksharing(self->open[self->depth - 1].kind) &&
           !self->open[self->depth - 1].is_combined)
        tf_omp_leave(self, false);
}

#endif
