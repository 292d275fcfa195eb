/* Finds the threads that wait for a lock, and the one that holds it, from the monitor thread.
 *
 * No function of the program or of libc is overridden, so a lock costs and does what it would
 * without us. The kernel tells on which futex a thread is blocked, and glibc keeps a lock's owner
 * beside that. OpenMP's locks are waited for by spinning, so their hooks leave a note. */
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/system.h"
#include "buffer/tables.h"
#include "hooks/lock/futex.h"
#include "hooks/lock/place.h"
#include "hooks/lock/table.h"
#include "hooks/subsystem.h"
#include "monitor/stacks/peek.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"

/* Of threads with hooks, and again of those with only samples. */
#define MAX_WATCHED 1024U

/* While threads block, each look comes a little later than the one before. So any tenth of the run
 * has many, and a long run pays no more than it does for metrics. */
#define FIRST_PERIOD_NS 5000000U
#define PERIOD_STEP_NS 50000U
#define CALM_PERIOD_NS 100000000U
/* With many threads, it comes later still: after so many times what the last one cost. */
#define PERIOD_PER_COST 100U

struct watched {
    const struct tf_thread_state *hooks; /* null if it has only samples */
    uint32_t tid, index;
    uint64_t time_ns, cpu_ns; /* at the latest look */
    uint64_t off_cpu_ns;      /* that no wait accounts for */
    enum { AT_WORK, IDLE, WAITS } state;
    /* While it waits: */
    bool is_charged;
    uint64_t weight_ns;
    struct tf_awaited_lock lock;
    struct tf_lock_place place;
    struct tf_contention *entry;
    struct tf_lock_waiter *total;
};

/* The threads at one moment. */
struct thread_census {
    struct watched *threads[2 * MAX_WATCHED];
    unsigned count, at_work, waiting;
    unsigned active; /* have run since the look before, or are new */
    bool some_block; /* one of those has also been off the CPU */
};

static struct watched watched[2 * MAX_WATCHED];
static struct thread_census census;
static uint64_t fixed_period_ns;

static void list_threads(void)
{
    census.count = census.at_work = census.waiting = census.active = 0;
    census.some_block = false;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        bool has_hooks = thread->kind == TF_THREAD_PROGRAM;
        uint32_t tid = TF_LOAD(thread->tid), number = thread->index % TF_FIRST_OTHER_THREAD;
        const struct tf_thread *companion = tf_at(TF_LOAD(thread->companion));
        if (has_hooks ? TF_LOAD(thread->ended_time)
                      : thread->kind != TF_THREAD_SAMPLES ||
                            (companion && TF_LOAD(companion->tid) == tid))
            continue;
        if (!tid || number >= MAX_WATCHED)
            continue;
        struct watched *watch = &watched[2 * number + has_hooks];
        if (watch->tid != tid) {
            if (watch->entry)
                watch->entry->ended++;
            *watch = (struct watched){has_hooks ? tf_state_of(thread) : NULL, tid, thread->index,
                                      .total = watch->total};
        }
        census.threads[census.count++] = watch;
    }
    /* A thread's samples may not know yet that it has hooks. */
    for (unsigned i = census.count; i-- > 0;)
        for (unsigned j = 0; !census.threads[i]->hooks && j < census.count; j++)
            if (census.threads[j]->hooks && census.threads[j]->tid == census.threads[i]->tid) {
                census.threads[i] = census.threads[--census.count];
                break;
            }
}

static bool waits_for_work(long system_call)
{
    return system_call == SYS_futex || system_call == SYS_ppoll || system_call == SYS_pselect6 ||
#ifdef SYS_poll
           system_call == SYS_poll || system_call == SYS_select || system_call == SYS_epoll_wait ||
#endif
           system_call == SYS_epoll_pwait;
}

static void ask_kernel(struct watched *watch)
{
    struct tf_system_call call;
    if (!tf_blocked_call(watch->tid, &call) || !waits_for_work(call.number))
        return;
    struct tf_stack_copy stack = tf_stack_in_call(call);
    struct tf_stack_frame frames[TF_LOCK_FRAMES];
    unsigned count = tf_frames_of(&stack, frames, TF_LOCK_FRAMES);
    watch->state = tf_lock_of_call(&call, frames, count, &watch->lock) ? WAITS : IDLE;
    if (watch->state != WAITS)
        return;
    /* If it has woken meanwhile, the stack is torn. */
    if (tf_cpu_ns_of_thread((int)watch->tid) != watch->cpu_ns)
        count = 0;
    watch->place = tf_place_of_frames(frames, count);
    if (!watch->place.functions[0])
        watch->place = tf_place_by_hooks(watch->hooks);
}

static bool is_in_openmp_lock(const struct tf_thread_state *hooks)
{
    const struct tf_region *top = tf_region_on_top(hooks);
    return top && top->activity == TF_ACTIVITY_OPENMP_WAIT && top->role == TF_ROLE_WRAPPER;
}

/* What MPI and OpenMP wait for inside their calls is their time, and no lock's. */
static void classify(struct watched *watch, bool may_be_blocked)
{
    const struct tf_thread_state *hooks = watch->hooks;
    const struct tf_region *top = tf_region_on_top(hooks);
    enum tf_activity activity = top ? top->activity : TF_ACTIVITY_USEFUL;
    watch->state = AT_WORK;
    if (is_in_openmp_lock(hooks)) {
        watch->state = WAITS;
        watch->lock = (struct tf_awaited_lock){TF_LOCK_OPENMP, TF_LOAD(hooks->locks.awaited)};
        watch->place = tf_place_by_hooks(hooks);
    } else if (activity == TF_ACTIVITY_OPENMP_WAIT || (hooks && tf_thread_idle_since(hooks))) {
        watch->state = IDLE;
    } else if (activity == TF_ACTIVITY_USEFUL && may_be_blocked) {
        ask_kernel(watch);
    }
}

static bool is_blocked(const struct watched *watch)
{
    return tf_blocked_call(watch->tid, &(struct tf_system_call){0});
}

static void look_at(struct watched *watch, uint64_t now)
{
    uint64_t cpu_ns = tf_cpu_ns_of_thread((int)watch->tid);
    bool is_new = !watch->time_ns, has_moved = cpu_ns != watch->cpu_ns;
    uint64_t passed = is_new ? 0 : now - watch->time_ns;
    uint64_t off_cpu = passed - MIN(passed, cpu_ns - watch->cpu_ns);
    watch->time_ns = now;
    watch->cpu_ns = cpu_ns;
    watch->off_cpu_ns += off_cpu;
    if (has_moved && watch->entry) {
        watch->entry->ended++;
        watch->entry = NULL;
    }
    if (!cpu_ns) {
        watch->state = IDLE;
        return;
    }
    if (has_moved)
        classify(watch, is_new || off_cpu > passed / 64);
    else if (watch->state == AT_WORK || (watch->state == WAITS && !is_blocked(watch)))
        classify(watch, true);
    census.active += has_moved;
    census.some_block |= is_new || (has_moved && off_cpu > passed / 8);
    census.at_work += watch->state == AT_WORK;
    census.waiting += watch->state == WAITS;
    watch->is_charged = false;
    /* This thread may just have taken the holder's CPU, and so be the cause of the wait itself. */
    watch->weight_ns = watch->lock.kind == TF_LOCK_OPENMP ? passed : MIN(passed, watch->off_cpu_ns);
}

static bool waits_for(const struct watched *watch, struct tf_awaited_lock lock)
{
    return watch->state == WAITS && watch->lock.address == lock.address;
}

/* Its owner is the thread that took it last. */
static struct tf_lock_state state_of_openmp_lock(uintptr_t address, uint64_t *since)
{
    struct tf_lock_state state = {0};
    for (unsigned i = 0; i < census.count; i++) {
        const struct watched *watch = census.threads[i];
        if (!watch->hooks)
            continue;
        const struct tf_taken_lock *taken = &watch->hooks->locks.taken[tf_lock_slot(address)];
        if (TF_LOAD(taken->address) == address && TF_LOAD(taken->since) > *since) {
            *since = TF_LOAD(taken->since);
            state.owner = watch->tid;
            uint32_t word = 1;
            if (TF_LOAD(watch->hooks->locks.of_libgomp))
                tf_peek(&word, address, sizeof word);
            state.is_awaited =
                word && !(waits_for(watch, (struct tf_awaited_lock){.address = address}));
        }
    }
    return state;
}

/* Whether the lock is as it was, and its waiters have not been woken, as giving it back would. */
static bool is_still_held(struct tf_awaited_lock lock, uint32_t owner, uint64_t since)
{
    uint64_t latest = 0;
    struct tf_lock_state state = lock.kind == TF_LOCK_OPENMP
                                     ? state_of_openmp_lock(lock.address, &latest)
                                     : tf_state_of_lock(lock);
    for (unsigned i = 0; lock.kind != TF_LOCK_OPENMP && i < census.count; i++) {
        const struct watched *watch = census.threads[i];
        if (waits_for(watch, lock) &&
            (!is_blocked(watch) || tf_cpu_ns_of_thread((int)watch->tid) != watch->cpu_ns))
            return false;
    }
    return state.is_awaited && state.owner == owner && latest == since;
}

/* A rwlock only counts its readers. If no more threads are at work than that, any of them is one.
 */
static uint32_t some_reader(uint32_t readers)
{
    if (!census.at_work || census.at_work > readers)
        return 0;
    uint64_t skipped = tf_scramble(tf_monotonic_ns()) % census.at_work;
    for (unsigned i = 0; i < census.count; i++)
        if (census.threads[i]->state == AT_WORK && !skipped--)
            return census.threads[i]->tid;
    return 0;
}

static const struct tf_thread_state *hooks_of(uint32_t tid)
{
    for (unsigned i = 0; i < census.count; i++)
        if (census.threads[i]->tid == tid)
            return census.threads[i]->hooks;
    return NULL;
}

/* Sets all but the waiter. */
static struct tf_contention find_holder(struct tf_awaited_lock lock)
{
    struct tf_contention found = {.kind = (uint16_t)lock.kind};
    uint64_t since = 0;
    struct tf_lock_state state = lock.kind == TF_LOCK_OPENMP
                                     ? state_of_openmp_lock(lock.address, &since)
                                     : tf_state_of_lock(lock);
    uint32_t holder = state.owner ?: some_reader(state.readers);
    found.is_brief = !is_still_held(lock, state.owner, since);
    if (found.is_brief || !holder)
        return found;
    struct tf_lock_place place = tf_place_of_thread(holder, hooks_of(holder));
    found.is_brief = !is_still_held(lock, state.owner, since);
    if (!found.is_brief)
        found.holder = place;
    return found;
}

static void charge(struct watched *watch, struct tf_contention like)
{
    watch->is_charged = true;
    like.waiter = watch->place;
    if (!watch->weight_ns || !(watch->entry = tf_contention_seen(&like)))
        return;
    watch->entry->sightings++;
    watch->entry->wait_ns += watch->weight_ns;
    watch->entry->delay_ns += watch->weight_ns / (census.waiting + MAX(census.at_work, 1));
    if (like.kind == TF_LOCK_OPENMP)
        return;
    watch->off_cpu_ns -= watch->weight_ns;
    if (watch->total || (watch->total = tf_lock_waiter_new(watch->index)))
        watch->total->wait_ns += watch->weight_ns;
}

static void charge_waiters(void)
{
    for (unsigned i = 0; i < census.count; i++) {
        const struct watched *first = census.threads[i];
        if (first->state != WAITS || first->is_charged)
            continue;
        struct tf_contention like = find_holder(first->lock);
        for (unsigned j = i; j < census.count; j++)
            if (waits_for(census.threads[j], first->lock))
                charge(census.threads[j], like);
    }
}

/* The looks keep to no rhythm, which the program's might match. */
static uint64_t task(void)
{
    static uint64_t busy_period_ns = FIRST_PERIOD_NS, eager_until_ns;
    list_threads();
    if (census.count < 2 || tf_detail_is_idle()) {
        for (unsigned i = 0; i < census.count; i++)
            census.threads[i]->time_ns = 0;
        return fixed_period_ns ?: CALM_PERIOD_NS;
    }
    uint64_t now = tf_monotonic_ns(), cpu_ns = tf_thread_cpu_ns();
    for (unsigned i = 0; i < census.count; i++)
        look_at(census.threads[i], now);
    charge_waiters();
    if (census.waiting || (census.active > 1 && census.some_block))
        eager_until_ns = now + CALM_PERIOD_NS;
    if (!fixed_period_ns && (now >= eager_until_ns || busy_period_ns >= CALM_PERIOD_NS))
        return CALM_PERIOD_NS;
    busy_period_ns += PERIOD_STEP_NS;
    uint64_t affordable = MIN(PERIOD_PER_COST * (tf_thread_cpu_ns() - cpu_ns), CALM_PERIOD_NS);
    uint64_t period = fixed_period_ns ?: MAX(busy_period_ns, affordable);
    return period * 3 / 4 + tf_scramble(now) % (period / 2);
}

static bool start(const struct tf_settings *settings)
{
    fixed_period_ns = settings->lock_period_ns == TF_AUTO_TIME ? 0 : settings->lock_period_ns;
    return settings->lock_period_ns;
}

const struct tf_subsystem tf_lock_subsystem = {start, task, NULL};
