#include "analysis/hangs/standing.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analysis/hangs/matching.h"
#include "image/mpi.h"

/* For a call that is sure to wait for something that is not there. */
#define SURE_NS 0.5e9
/* For all else: this share of the run, within these bounds, and so many times the longest
 * standstill that the job has got over. */
#define SHARE_OF_RUN 0.1
#define LEAST_NS 1e9
#define MOST_NS 300e9
#define TIMES_LONGEST 2
/* A rank that runs may be in a serial phase, and gets so many of those shares. */
#define SHARES_IF_RUNNING 2
#define NEW_WORK 0.25

static enum tf_blocker blocker_named(const char *name)
{
    static const struct {
        enum tf_blocker blocker;
        const char *patterns[16];
    } table[] = {
        {TF_BY_THREADS,
         {"*pthread_*join*", "*pthread_cond_*wait*", "*pthread_barrier_wait*", "*sem_wait*",
          "std::thread::join*", "std::condition_variable::wait*", "GOMP_barrier*", "GOMP_parallel*",
          "GOMP_*_end", "__kmpc_*barrier", "__kmpc_fork_call"}},
        {TF_BY_LOCK,
         {"*pthread_*lock*", "*omp_set_*lock*", "GOMP_critical*start", "__kmpc_critical*", "flock",
          "lockf*", "*fcntl*", "*lll_lock_wait*"}},
        {TF_BY_SLEEP, {"*sleep*", "*pause", "*sigsuspend", "*sigwait*"}},
        {TF_BY_CHILD, {"*waitpid", "*wait4", "*waitid", "wait", "*system", "pclose"}},
        {TF_BY_FILE,
         {"*read", "*read64", "*write", "*write64", "*open", "*open64", "*sync", "*fgets", "*getc",
          "*getline", "*scanf", "*poll", "*select", "*recv*", "*accept*"}},
    };
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        for (const char *const *pattern = table[i].patterns; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return table[i].blocker;
    return TF_BY_NOTHING;
}

enum tf_blocker tf_blocker_of(const struct tf_profile_thread *thread)
{
    enum tf_blocker blocker = TF_BY_NOTHING;
    TF_EACH (frame, thread->stack) {
        if (frame->owner == TF_OWNER_USER)
            break;
        blocker = blocker_named(frame->name) ?: blocker;
    }
    return blocker;
}

static bool has_user_code(const struct tf_profile_thread *thread)
{
    TF_EACH (frame, thread->stack)
        if (frame->owner == TF_OWNER_USER)
            return true;
    return false;
}

/* Of the threads that are in no MPI call and do not just wait for others, the likeliest to hold the
 * rank up. One that waits for a lock comes last. */
static const struct tf_profile_thread *busy_thread(const struct tf_profile_rank *rank,
                                                   const struct tf_waiting_rank *waiting)
{
    const struct tf_profile_thread *locked = NULL;
    TF_EACH (thread, rank->threads) {
        bool in_mpi = false;
        TF_EACH (call, waiting->calls)
            in_mpi |= call->thread == thread->index;
        enum tf_blocker blocker = tf_blocker_of(thread);
        if (in_mpi || !has_user_code(thread) || blocker == TF_BY_THREADS)
            continue;
        if (blocker != TF_BY_LOCK)
            return thread;
        locked = locked ?: thread;
    }
    return locked;
}

/* Not so a call that might end without its unmet needs, or whose needs we may have got wrong. */
static bool is_sure(const struct tf_standstill *job, uint32_t rank)
{
    const struct tf_still_rank *own = &job->ranks[rank];
    const struct tf_waiting_rank *waiting = tf_waiting_of(job->waiting, rank);
    const struct tf_need_of_call *need = tf_main_need(own);
    if (!need || waiting->is_partial || waiting->calls.count > 1 || need->call->requests ||
        need->call->until == TF_UNTIL_ANY || need->call->until == TF_UNTIL_POLLED)
        return false;
    TF_EACH (stray, own->strays)
        if (stray->sent.comm == TF_NONE)
            return false;
    const struct tf_operation *what = need->operation;
    if (what && what->kind == TF_OPERATION_COLLECTIVE)
        return !tf_mpi_has_root(what->which) && what->which < TF_MPI_OP_SCAN;
    if (what && what->peer != TF_NONE && tf_waiting_of(job->waiting, what->peer)->is_partial)
        return false;
    return !tf_is_send(what) || own->needs.count == 1;
}

static double patience_after(const struct tf_standstill *job, double longest, double shares)
{
    double share = shares * fmin(SHARE_OF_RUN * job->time, MOST_NS);
    double patience = fmax(fmax(LEAST_NS, share), TIMES_LONGEST * longest);
    /* One rank has waited for all of it, and the others have come to a halt one by one. */
    return job->timeout > 0 ? fmin(patience, job->timeout / 2) : patience;
}

/* An endless loop does the same all the time. So a rank is getting on if a fair part of the second
 * half of its silence went to functions that had no time in the first. */
static bool has_new_work(const struct tf_standstill *job, uint32_t rank)
{
    const struct tf_profile_rank *totals = &job->profile->ranks.at[rank];
    double start = job->time - job->ranks[rank].still, middle = (start + job->time) / 2;
    double all = 0, fresh = 0;
    struct tf_map seen = {0};
    TF_EACH (interval, totals->intervals)
        TF_EACH (share, interval->shares) {
            if (interval->all.end > start && interval->all.start < middle) {
                tf_map_put(&seen, share->function, 0);
            } else if (interval->all.start >= middle) {
                all += share->exclusive;
                fresh += tf_map_get(&seen, share->function) == TF_NONE ? share->exclusive : 0;
            }
        }
    bool has_seen = seen.count;
    tf_map_free(&seen);
    return has_seen && fresh > NEW_WORK * all;
}

static void judge(struct tf_standstill *job, uint32_t rank, bool asked)
{
    struct tf_still_rank *own = &job->ranks[rank];
    const struct tf_profile_rank *totals = &job->profile->ranks.at[rank];
    const struct tf_waiting_rank *waiting = tf_waiting_of(job->waiting, rank);
    if (!waiting->is_known) {
        own->standing = totals->ending.state == TF_RANK_MISSING ? TF_SILENT : TF_MOVING;
        return;
    }
    double later = waiting->time - job->time;
    own->still = fmax(0, waiting->quiet - later);
    own->is_blocked =
        waiting->blocked - later >= patience_after(job, waiting->longest_blocked, !asked);
    const struct tf_profile_thread *busy = busy_thread(totals, waiting);
    /* Another thread may yet send what this one waits for. */
    bool waits = waiting->calls.count &&
                 !(waiting->is_threaded && busy && tf_blocker_of(busy) != TF_BY_LOCK);
    const struct tf_need_of_call *need = tf_main_need(own);
    own->thread = !waits && busy ? busy : totals->threads.at;
    TF_EACH (thread, totals->threads)
        if (waits && thread->index == (need ? need->call : waiting->calls.at)->thread)
            own->thread = thread;
    if (own->still >= job->patience || (waits && own->still >= SURE_NS && is_sure(job, rank)))
        own->standing = waits ? TF_WAITING : TF_OUTSIDE;
    own->is_at_work =
        own->standing == TF_OUTSIDE && !own->is_blocked &&
        (own->still < patience_after(job, job->longest_before, asked ? 0 : SHARES_IF_RUNNING) ||
         has_new_work(job, rank));
}

struct tf_standstill tf_find_standstill(const struct tf_profile *profile, bool asked)
{
    struct tf_standstill job = {.profile = profile,
                                .waiting = profile->waiting,
                                .count = (uint32_t)profile->ranks.count,
                                .ranks = tf_allocate(profile->ranks.count, sizeof *job.ranks),
                                .time = INFINITY,
                                .longest_before = INFINITY};
    TF_EACH (rank, job.waiting->ranks)
        if (rank->is_known) {
            job.time = fmin(job.time, rank->time);
            job.longest_before = fmin(job.longest_before, rank->longest_quiet);
            job.timeout = fmax(job.timeout, rank->timeout);
        }
    job.patience = patience_after(&job, job.longest_before, !asked);
    tf_match_open_operations(&job);
    for (uint32_t rank = 0; rank < job.count; rank++)
        judge(&job, rank, asked);
    return job;
}
