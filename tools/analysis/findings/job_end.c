#include "analysis/findings/job_end.h"

#include <signal.h>
#include <string.h>

/* A program may save its state for this long after SIGTERM, and then exit. */
#define LONGEST_CHECKPOINT_NS 300e9

bool tf_was_asked_to_end(const struct tf_profile_ending *ending)
{
    uint32_t number = ending->signal.number;
    if (ending->state != TF_RANK_DIED || !number || ending->signal.is_fault ||
        ending->signal.is_own)
        return false;
    if (ending->cause != TF_CAUSE_SIGNAL)
        return (double)ending->time - (double)ending->signal.time < LONGEST_CHECKPOINT_NS;
    return ending->signal.sender || number == SIGTERM || number == SIGINT || number == SIGHUP ||
           number == SIGQUIT || number == SIGXCPU;
}

bool tf_has_failed(const struct tf_profile_ending *ending)
{
    return ending->state == TF_RANK_DIED && !tf_was_asked_to_end(ending) &&
           ending->cause != TF_CAUSE_EXEC && ending->cause != TF_CAUSE_FINALIZE;
}

bool tf_was_ended_by_mpi(const struct tf_profile_ending *ending)
{
    TF_EACH (frame, ending->stack)
        if (frame->owner == TF_OWNER_MPI)
            return !ending->signal.is_fault && ending->cause != TF_CAUSE_MPI_ABORT;
    return false;
}

/* Ranks of one fate: how many, and the first. */
struct fate {
    size_t count;
    uint32_t first;
};

static void add_rank(struct fate *fate, const struct tf_profile *profile, uint32_t rank)
{
    if (!fate->count++ ||
        profile->ranks.at[rank].ending.time < profile->ranks.at[fate->first].ending.time)
        fate->first = rank;
}

/* Whether the first rank that was asked to end got another signal than most, or from another
 * program: it alone was meant, and the launcher ended the others. */
static bool was_singled_out(const struct tf_profile *profile, uint32_t first)
{
    const struct tf_profile_ending *own = &profile->ranks.at[first].ending;
    size_t unlike = 0;
    TF_EACH (rank, profile->ranks) {
        const struct tf_profile_ending *other = &rank->ending;
        unlike += tf_was_asked_to_end(other) && other->signal.sender_name[0] &&
                  other->signal.time > own->signal.time &&
                  strcmp(other->signal.sender_name, own->signal.sender_name) != 0 &&
                  strcmp(rank->host, profile->ranks.at[first].host) == 0;
    }
    size_t neighbours = 0;
    TF_EACH (rank, profile->ranks)
        neighbours += strcmp(rank->host, profile->ranks.at[first].host) == 0;
    return unlike && unlike + 1 == neighbours;
}

struct tf_job_end tf_job_end(const struct tf_profile *profile)
{
    struct fate failed = {0}, asked = {0}, silent = {0};
    size_t ranks = profile->ranks.count, snapshots = 0, missing = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        const struct tf_profile_ending *ending = &profile->ranks.at[rank].ending;
        snapshots += ending->state == TF_RANK_SNAPSHOT;
        missing += ending->state == TF_RANK_MISSING;
        if (tf_has_failed(ending))
            add_rank(&failed, profile, rank);
        else if (tf_was_asked_to_end(ending))
            add_rank(&asked, profile, rank);
        else if (ending->state == TF_RANK_KILLED || ending->state == TF_RANK_MISSING)
            add_rank(&silent, profile, rank);
    }
    if (snapshots)
        return (struct tf_job_end){TF_JOB_SNAPSHOT, TF_NONE};
    if (failed.count) {
        const struct tf_profile_ending *ending = &profile->ranks.at[failed.first].ending;
        /* MPI may end a rank that has lost its partner. */
        bool follows = silent.count && 2 * silent.count < ranks && tf_was_ended_by_mpi(ending) &&
                       profile->ranks.at[silent.first].ending.time < ending->time;
        /* One that fails while the job is being ended is not why it was. */
        if (follows || !asked.count ||
            profile->ranks.at[asked.first].ending.signal.time >= ending->time)
            return (struct tf_job_end){TF_JOB_CRASHED, follows ? silent.first : failed.first};
    }
    if (asked.count && was_singled_out(profile, asked.first))
        return (struct tf_job_end){TF_JOB_CRASHED, asked.first};
    if (asked.count && silent.count && 2 * silent.count <= ranks)
        return (struct tf_job_end){TF_JOB_CRASHED, silent.first};
    /* Images that are merely lost say nothing of how the job ended. */
    return (struct tf_job_end){
        asked.count || silent.count > missing ? TF_JOB_STOPPED : TF_JOB_FINISHED, TF_NONE};
}
