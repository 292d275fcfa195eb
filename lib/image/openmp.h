/* What the OpenMP hooks add to an image. Constructs are ordinary calls; this is for their teams.
 *
 * One run of a parallel region is known by its team and its master's serial number. It has a FORK
 * record on the master and a MEMBER record on each of its threads, all in one band of the team
 * stream. Any of them may be missing, and then the others are not to be shown. */
#ifndef TF_IMAGE_OPENMP_H
#define TF_IMAGE_OPENMP_H

#include <stdbool.h>

#include "image/format.h"

enum {
    /* From the fork to the join. Fields: team id, serial, the threads asked for. */
    TF_KIND_FORK = TF_KIND_FIRST_OPENMP,
    /* One thread's implicit task. Fields: team id, serial. */
    TF_KIND_MEMBER,
};

#define TF_MAX_TEAMS 4096U

/* Some threads in the order of their OpenMP thread numbers. */
struct tf_team {
    tf_ref next;
    uint32_t id; /* from 1, below TF_MAX_TEAMS */
    uint32_t size;
    uint16_t threads[]; /* tf_thread.index */
};

/* One thread's place in its latest team. OMPT tells a worker of the end of a parallel region too
 * early, or only when the next begins, so the master stores the time of the join here. */
struct tf_team_slot {
    tf_ref next;
    tf_ref thread;
    tf_ref task;     /* the region of the implicit task that it has open as a worker, or 0 */
    uint32_t team;   /* the id, or 0 */
    uint64_t joined; /* when that task and the calls open in it really ended, or 0 if not yet */
    /* The flush reads none of the next four. */
    uint64_t start;  /* of that task */
    uint64_t serial; /* of its run */
    uint64_t forks;  /* the runs that this thread was the master of: its next serial */
    uint32_t band;   /* of its run */
    /* As a worker: its OpenMP thread number, or 0, and its master's tf_thread.index. They are those
     * of its first team of TF_SLOT_MAIN_TEAM, or else of its first team. */
    uint16_t number, master;
    uint32_t flags;
    uint32_t reserved;
};

enum tf_team_slot_flags {
    TF_SLOT_MAIN_TEAM = 1, /* a team of the main thread that is nested in no other */
    TF_SLOT_VARIES = 2,    /* it was in no such team, and had other numbers or masters later */
    TF_SLOT_HELPER = 4,    /* the runtime keeps it for `target nowait`: it is no worker */
};

/* Both take null. The first gives 0 for a thread that has no such number. */
static inline uint32_t tf_main_team_number(const struct tf_team_slot *slot)
{
    return slot && (slot->flags & TF_SLOT_MAIN_TEAM) ? slot->number : 0;
}

static inline bool tf_is_openmp_helper(const struct tf_team_slot *slot)
{
    return slot && (slot->flags & TF_SLOT_HELPER);
}

/* What stands behind the number in a helper's name. */
#define TF_OPENMP_HELPER_NAME "OpenMP helper"

/* TF_SECTION_OPENMP. */
struct tf_openmp {
    tf_ref teams;
    tf_ref slots;
    uint32_t team_count;
    uint32_t reserved;
};

_Static_assert(sizeof(struct tf_team_slot) == 64, "a team slot is one cache line");

#endif
