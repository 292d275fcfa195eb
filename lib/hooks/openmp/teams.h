/* The runs of parallel regions: what a master tells its workers, and the records of both. See
 * image/openmp.h. The functions that take `state` run inside a hook. */
#ifndef TF_HOOKS_OPENMP_TEAMS_H
#define TF_HOOKS_OPENMP_TEAMS_H

#include "image/openmp.h"
#include "record/core/thread.h"

struct tf_member {
    tf_ref slot; /* its tf_team_slot, or 0 if the thread does not record */
    uint16_t thread;
};

/* One run of a parallel region. It belongs to the master. Workers read it only before the
 * join, and mostly just its first cache line. */
struct tf_fork {
    /* With libgomp, the fork stands in for the data of the region's body. libgomp may read the
     * first word of that. */
    void *reductions;
    void (*body)(void *);
    void *data;

    struct tf_region *task; /* the region of its implicit tasks */
    uint64_t serial;
    uint32_t band;
    uint32_t capacity;
    uint8_t detail;            /* for tf_detail_adopt */
    uint8_t combined;          /* with libgomp: its worksharing construct, or TF_OMP_PARALLEL */
    uint16_t numbered;         /* for gomp/threads.c: the workers up to this have had a location */
    tf_ref scope;              /* the master's, which its workers take on */
    struct tf_member *members; /* by thread number */

    _Alignas(64) uint64_t start;
    uint64_t task_start;
    uint32_t requested;
    uint16_t master;               /* its tf_thread.index */
    uint32_t most_workers;         /* of any run, for gomp/threads.c */
    uint32_t size;                 /* 0 if the run gets no team records */
    const struct tf_team *team;    /* of this run once its tasks have ended; else of the last one */
    struct tf_fork *outer, *inner; /* this thread's at the next depths of nesting */
};

/* Before any of the rest. False if there is no room. */
bool tf_teams_init(void);

/* The master has just entered `parallel`. */
void tf_team_fork(struct tf_thread_state *state, struct tf_fork *fork, struct tf_region *parallel);

/* Enters the implicit task of the thread `number` of `size`. */
void tf_team_begin(struct tf_thread_state *state, struct tf_fork *fork, unsigned number,
                   unsigned size);

/* Says that the thread is one of the runtime's helpers. */
void tf_team_mark_helper(struct tf_thread_state *state);

/* The master is about to leave its implicit task, and then the parallel region. Both times are
 * state->stored.now. */
void tf_team_end(struct tf_thread_state *state, struct tf_fork *fork);
void tf_team_join(struct tf_thread_state *state, const struct tf_fork *fork);

/* Ends a worker's implicit task at the time of the join. Not inside a hook. False if there has
 * been no join. */
bool tf_team_catch_up(uintptr_t sp);

#endif
