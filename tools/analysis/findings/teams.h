/* How the threads of a rank spent their time in each of its outermost parallel regions, and what
 * their waiting there was for. All comes from the profile. */
#ifndef TF_FINDINGS_TEAMS_H
#define TF_FINDINGS_TEAMS_H

#include "analysis/findings/excess.h"

/* What a thread's path does. The first three are useful. */
enum tf_team_role {
    TF_SHARED_WORK,
    TF_SOLO_WORK,      /* in single, master or masked */
    TF_EXCLUSIVE_WORK, /* in critical or ordered */
    TF_BARRIER_WAIT,
    TF_LOCK_WAIT,
    TF_TEAM_OVERHEAD, /* in MPI or the runtime, or on a path whose callers are not known */
    TF_TEAM_ROLE_N
};

#define TF_ROLE_BIT(role) (1U << (role))
#define TF_ANY_WORK (TF_ROLE_BIT(TF_BARRIER_WAIT) - 1)

struct tf_team_time {
    uint32_t rank;
    uint32_t region; /* the function that is a thread's part in it */
    uint32_t threads, busiest;
    bool has_main;
    double span;                 /* the longest that a thread was in it */
    double on[TF_TEAM_ROLE_N];   /* summed over the threads */
    double most_work, mean_work; /* but for solo work */
    /* The wall time that is lost to each of these. */
    double to_solo, to_locks, to_imbalance;
    double to_blocking; /* on the locks of pthreads, if all their waiting is in this region */
};

typedef TF_ARRAY(struct tf_team_time) tf_team_times;

/* Of regions with several threads, by rank. Free `at`. */
tf_team_times tf_time_in_teams(const struct tf_profile *profile);

/* Whether the thread counts for its rank's teams. */
static inline bool tf_is_in_teams(const struct tf_profile_thread *thread)
{
    return thread->counts && (thread->index == 0 || thread->is_worker);
}

/* Adds `weight` times a thread's time in these roles in a region, or with TF_NONE outside all. A
 * region's time does not count for the functions that start it. Returns that time. */
double tf_excess_add_roles(struct tf_excess *excess, const struct tf_profile_thread *thread,
                           uint32_t region, unsigned roles, double weight);

/* The construct of this role that has most time in the team's region, or TF_NONE. */
uint32_t tf_main_wait(const struct tf_profile *profile, const struct tf_team_time *team,
                      enum tf_team_role role);

#endif
