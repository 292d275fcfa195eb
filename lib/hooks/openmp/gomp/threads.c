#include "hooks/openmp/gomp/threads.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/system.h"
#include "process/warnings.h"
#include "record/core/location.h"
#include "record/core/region.h"

#define TIMEOUT_NS 200000000U

/* hooks/thread_exit.c frees a thread's location in the second round of destructors, after ours. */
#define ROUND_WITHOUT_LOCATION 3U

static pthread_key_t exit_key;
static bool has_exit_key;

/* How many more workers may have a location: the sum of each fork's `most_workers`, less those that
 * have one. Below 0 while the workers of a master that has exited are still there. */
static int32_t vacancies;

/* 0 unless the thread was admitted. Then the round of destructors that comes next. */
static _Thread_local unsigned next_round __attribute__((tls_model("initial-exec")));

/* The workers of a nested team exit straight from its last barrier, maybe before their master has
 * stored the time of the join in their slots. */
static void await_join(struct tf_omp_thread *self)
{
    unsigned rounds = 0;
    while (TF_ACQUIRE(tf_process.recording) && self->is_worker && tf_self->team_slot &&
           self->depth == 2 && self->open[1].kind == TF_OMP_IMPLICIT_BARRIER &&
           !tf_omp_catch_up(self) && tf_wait_a_little(&rounds))
        continue;
}

bool tf_gomp_is_worker(void)
{
    return next_round;
}

void tf_gomp_leave_team(void *unused)
{
    (void)unused;
    struct tf_omp_thread *self = tf_omp_self;
    if (!self)
        return;
    await_join(self);
    if (TF_ACQUIRE(tf_process.recording))
        tf_omp_catch_up(self);
}

static void end_thread(void *value)
{
    struct tf_omp_thread *self = tf_omp_self;
    if (self) {
        await_join(self);
        for (const struct tf_fork *fork = self->outermost; fork; fork = fork->inner)
            TF_FETCH_ADD(vacancies, -(int32_t)TF_LOAD(fork->most_workers));
        tf_omp_end_thread();
    }
    if (next_round == ROUND_WITHOUT_LOCATION)
        __atomic_fetch_add(&vacancies, 1, __ATOMIC_RELEASE);
    else if (next_round && next_round < ROUND_WITHOUT_LOCATION)
        pthread_setspecific(exit_key, value);
    next_round += next_round > 0;
}

void tf_gomp_threads_init(void)
{
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

bool tf_gomp_adopt(struct tf_omp_thread *self)
{
    static bool failed;
    if (TF_LOAD(failed))
        return false;
    if (!tf_teams_init()) {
        TF_STORE(failed, true);
        tf_warn("OpenMP constructs are not traced: the tables are full");
        return false;
    }
    tf_hook_is_active(TF_HOOK_OPENMP);
    if (has_exit_key)
        pthread_setspecific(exit_key, self);
    self->uses_gomp = true;
    return true;
}

static bool take_vacancy(void)
{
    int32_t count = TF_LOAD(vacancies);
    while (count > 0 && !TF_SWAP_IF(vacancies, count, count - 1))
        continue;
    return count > 0;
}

/* There may be more workers for good: a target region on the host has a pool of its own. One that
 * times out takes no vacancy but leaves one, so the next need not wait. */
static void await_vacancy(struct tf_fork *fork, unsigned size, uint64_t deadline)
{
    uint32_t most = TF_LOAD(fork->most_workers);
    while (most < size - 1 && !TF_SWAP_IF(fork->most_workers, most, size - 1))
        continue;
    if (most < size - 1)
        TF_FETCH_ADD(vacancies, (int32_t)(size - 1 - most));
    for (unsigned rounds = 0; !take_vacancy() && tf_monotonic_ns() < deadline;)
        tf_wait_a_little(&rounds);
}

void tf_gomp_admit(struct tf_fork *fork, unsigned size, unsigned number)
{
    if (TF_LIKELY(next_round && number <= TF_LOAD(fork->numbered)) || !has_exit_key ||
        number >= fork->capacity)
        return;
    uint64_t deadline = tf_monotonic_ns() + TIMEOUT_NS;
    for (unsigned rounds = 0;
         TF_ACQUIRE(fork->numbered) < number - 1 && tf_monotonic_ns() < deadline;)
        tf_wait_a_little(&rounds);
    if (!next_round) {
        next_round = 1;
        await_vacancy(fork, size, deadline);
        const struct tf_team_slot *last = tf_at(fork->members[number].slot);
        tf_location_attach(last ? tf_state_of(tf_at(last->thread)) : NULL);
    }
    uint16_t numbered = TF_LOAD(fork->numbered);
    while (numbered < number && !TF_SWAP_IF(fork->numbered, numbered, (uint16_t)number))
        continue;
}
