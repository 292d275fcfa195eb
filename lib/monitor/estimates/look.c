#include "monitor/estimates/look.h"

#include <sys/param.h>

#include "base/run_queue.h"
#include "buffer/tables.h"
#include "monitor/estimates/stalls.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/ring.h"
#include "record/counters.h"
#include "record/selective/detail.h"

/* Blocked time that looks have not placed within so many intervals is given up. */
#define MAX_UNPLACED 4

/* A thread's run-queue wait is spread over about this much of its CPU time. */
#define LATELY_NS 5e7
/* The wait that this gives a function may be off by this share. */
#define WAIT_DOUBT 0.2

/* A thread that cannot be sampled is tried again after this time. */
#define RETRY_NS 5e8

/* About 4 KiB for each location, outside the buffer. */
struct watched_thread {
    uint32_t owner, tid;
    uint64_t time;    /* of the last look, in ticks; 0 if there was none */
    uint64_t read_at; /* its counters and its clock */
    uint64_t cpu_ns;  /* of all its owners */
    struct tf_run_queue queue;
    double fresh_ns;          /* off the CPU since `queue` was read */
    double blocked_ns;        /* not yet placed */
    double waited_ns, ran_ns; /* in the run queue and on the CPU, lately */
    double ring_ns;           /* on the CPU with the ring open, and not yet in a sample */
    double unseen_ns;         /* on the CPU while sampled, beyond what the samples stand for */
    double switching; /* the share of its time that its perf event costs at context switches */
    struct tf_ring ring;
    uint64_t retry_at;
    uint32_t off_switches; /* at the last look, as is the next */
    bool was_off;
    struct tf_sighting running; /* the latest sample */
    struct tf_stall_finder stalls;
};

/* One look at one thread. */
struct looking {
    const struct tf_look_request *request;
    struct tf_look_result *result;
    const struct tf_thread_state *state;
    struct watched_thread *thread;
    struct tf_look look;
    double elapsed_ns, cpu_ns, cost_ns;
    bool is_off, has_ended;
    bool is_mixed; /* it was off for a part of the time, and all of that is taken to be as now */
};

static struct watched_thread *threads[TF_FIRST_OTHER_THREAD];
static unsigned ring_count;
static double unfinished_ns;
static uint64_t last_time; /* of the last look at all threads, or 0 */
static struct tf_sighting sightings[TF_RING_SAMPLES + 1];

static void close_ring(struct watched_thread *thread)
{
    if (!thread->ring.page)
        return;
    ring_count--;
    unfinished_ns += MAX(thread->ring_ns, 0);
    thread->ring_ns = 0;
    thread->running.count = 0;
    tf_ring_close(&thread->ring);
}

static double share_of(const struct looking *looking, const struct tf_sighting *sighting)
{
    return looking->is_off ? 0 : sighting->is_certain ? 1 : looking->request->unpatched_share;
}

static void charge(const struct tf_sighting *sighting, bool blocked, double ns, double variance)
{
    for (unsigned i = 0; i < sighting->count; i++) {
        struct tf_tracked *function = sighting->calls[i].function;
        struct tf_sampled_time *time =
            blocked ? &function->estimator.blocked : &function->estimator.running;
        time->ns += ns;
        time->variance += variance;
        if (i == 0 && sighting->is_own) {
            time->own_ns += ns;
            tf_tracked_hold(function, sighting->holder, ns);
        }
    }
}

static void doubt(const struct tf_sighting *sighting, double ns)
{
    for (unsigned i = 0; i < sighting->count; i++)
        sighting->calls[i].function->estimator.unsure_ns += ns;
}

static void take_samples(struct looking *looking)
{
    struct tf_look *look = &looking->look;
    struct tf_stack_copy stack;
    uint64_t now_ns = tf_monotonic_ns(), time_ns;
    while (look->count < TF_RING_SAMPLES &&
           tf_ring_take(&looking->thread->ring, &stack, &time_ns)) {
        /* In a time namespace the two clocks differ, and this is all that is known. */
        uint64_t age =
            MIN(now_ns - MIN(time_ns, now_ns), (uint64_t)looking->elapsed_ns + TF_MILLISECOND);
        tf_sight(&sightings[look->count++], &stack, look->to - tf_ns_to_ticks(age), looking->state,
                 &look->shadow);
    }
    look->half_period = tf_ns_to_ticks(looking->thread->ring.period_ns / 2);
    looking->result->samples += look->count;
    looking->result->most_samples = MAX(looking->result->most_samples, look->count);
    looking->cost_ns = look->count * looking->request->sample_cost_ns;
}

static void read_counters(struct looking *looking)
{
    struct tf_call_counters *counters = TF_ACQUIRE(looking->state->counters);
    bool counts = looking->look.counted && !looking->is_off, sampled = looking->thread->ring.page;
    double all = 0;
    TF_FOR_EACH_TRACKED (function) {
        function->moved = 0;
        if (!counters || function->slot == TF_NO_COUNTER)
            continue;
        uint32_t calls = TF_LOAD(counters->calls[function->slot]);
        if (calls == counters->read[function->slot])
            continue;
        function->moved = calls - counters->read[function->slot];
        counters->read[function->slot] = calls;
        all += function->moved;
        function->most_moved = MAX(function->most_moved, function->moved);
        if (looking->look.counted && looking->is_mixed)
            function->estimator.unsure_calls += function->moved;
        function->interval.calls += counts ? function->moved : 0;
        function->interval.sampled_calls += counts && sampled ? function->moved : 0;
    }
    looking->look.has_called = all > 0;
    looking->result->calls += all;
    looking->result->most_calls = MAX(looking->result->most_calls, all);
}

static uint64_t cpu_of(const struct looking *looking)
{
    return TF_LOAD(looking->state->ended_cpu_ns) +
           (looking->has_ended ? 0 : tf_cpu_ns_of_thread((int)looking->thread->tid));
}

static double wait_per_cpu(const struct watched_thread *thread)
{
    return thread->waited_ns / MAX(thread->ran_ns, 1e6);
}

static void read_clock(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    uint64_t cpu_ns = cpu_of(looking);
    looking->look.ran = cpu_ns != thread->cpu_ns;
    looking->cpu_ns = MIN((double)(cpu_ns - MIN(cpu_ns, thread->cpu_ns)), 2 * looking->elapsed_ns);
    thread->cpu_ns = cpu_ns;
    /* The kernel no longer tells the wait of a thread that has ended, so it is as before. */
    double waited = looking->has_ended ? looking->cpu_ns * wait_per_cpu(thread) : 0;
    double kept = LATELY_NS / (LATELY_NS + looking->cpu_ns);
    looking->result->waited_ns += waited;
    thread->waited_ns = thread->waited_ns * kept + waited;
    thread->ran_ns = thread->ran_ns * kept + looking->cpu_ns;
    double counting = looking->is_off ? 0 : looking->cpu_ns * looking->request->unpatched_share;
    looking->result->cpu_ns += counting;
    looking->result->sampled_cpu_ns += thread->ring.page ? counting : 0;
    looking->result->most_cpu_ns = MAX(looking->result->most_cpu_ns, counting);
}

/* Splits the time off the CPU into run-queue wait and blocked time. */
static void read_run_queue(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    struct tf_run_queue queue = tf_run_queue_of(thread->tid);
    double waited = (double)(queue.wait_ns - MIN(queue.wait_ns, thread->queue.wait_ns));
    double turns = (double)(queue.turns - MIN(queue.turns, thread->queue.turns));
    thread->queue = queue;
    thread->waited_ns += waited;
    looking->result->waited_ns += waited;
    thread->blocked_ns = MIN(MAX(thread->blocked_ns + thread->fresh_ns - waited, 0),
                             MAX_UNPLACED * MAX(looking->elapsed_ns, 1e7));
    thread->fresh_ns = 0;

    /* The event's timer is stopped and started with the thread, which is most of a sample's work.
     */
    double cost = turns * looking->request->sample_cost_ns / 2;
    double span = MAX(looking->elapsed_ns, 1e7);
    thread->switching += (cost / span - thread->switching) / 4;
    looking->cost_ns += thread->ring.page ? cost : 0;
}

static void place_blocked_time(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    struct tf_look *look = &looking->look;
    const struct tf_sighting *before = &thread->stalls.latest;
    struct tf_sighting *now = &sightings[look->count];
    bool was_blocked = thread->stalls.was_blocked;
    look->blocked_at = look->woke_at = look->from;
    if (was_blocked && !look->ran) {
        *now = *before;
        now->time = look->to;
        look->count++;
        look->blocked = true;
        charge(now, true, looking->elapsed_ns * share_of(looking, now), 0);
        return;
    }
    thread->fresh_ns += looking->elapsed_ns - looking->cpu_ns;
    if (looking->has_ended ||
        (!was_blocked && thread->fresh_ns < MAX(looking->elapsed_ns / 8, 2e5)))
        return;
    read_run_queue(looking);
    struct tf_stack_copy stack;
    look->blocked = thread->blocked_ns > 0 && tf_blocked_stack(thread->tid, &stack, &(long){0}) &&
                    cpu_of(looking) == thread->cpu_ns;
    if (!was_blocked && !look->blocked)
        return;

    double ns = thread->blocked_ns / (was_blocked && look->blocked ? 2 : 1);
    double variance = looking->elapsed_ns * looking->elapsed_ns / 4 + ns * ns / 2;
    uint64_t ticks = MIN(tf_ns_to_ticks((uint64_t)ns), look->to - look->from);
    thread->blocked_ns = 0;
    if (was_blocked) {
        charge(before, true, ns * share_of(looking, before), variance);
        look->woke_at = look->from + ticks;
    }
    if (look->blocked) {
        look->shadow = tf_shadow_of(looking->state);
        tf_sight(now, &stack, look->to, looking->state, &look->shadow);
        /* To wait for the memory of its counters is no stall of the function's. */
        now->count = now->in_counter ? 0 : now->count;
        look->count++;
        charge(now, true, ns * share_of(looking, now), variance);
        look->blocked_at = look->to - ticks;
    }
}

/* Half the squared differences of successive samples add up to the variance of their sum. */
static void add_scatter(const struct tf_sighting *one, const struct tf_sighting *other, double ns)
{
    for (unsigned i = 0; i < one->count; i++)
        if (!tf_sighted(other, one->calls[i].function))
            one->calls[i].function->estimator.running.variance += ns * ns / 2;
}

static void add_seen(const struct tf_sighting *sighting, double cpu_ns)
{
    for (unsigned i = 0; i < sighting->count; i++)
        if (!tf_is_slow_code(&sighting->calls[i].function->slow, sighting->calls[i].pc))
            sighting->calls[i].function->interval.seen_ns += cpu_ns;
}

static void place_running_time(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    unsigned count = looking->look.count - looking->look.blocked;
    double period = (double)thread->ring.period_ns;
    /* The ring was full, so these stand for the lost ones too. */
    if (count >= TF_RING_SAMPLES - 1)
        period = MAX(period, looking->cpu_ns / count);
    struct tf_sighting *latest = &thread->running;
    for (unsigned i = 0; i < count; i++) {
        const struct tf_sighting *sighting = &sightings[i];
        double share = share_of(looking, sighting);
        double ns = share * period * (1 + wait_per_cpu(thread));
        add_scatter(sighting, latest, ns);
        add_scatter(latest, sighting, ns);
        if (sighting->is_blind)
            doubt(latest, ns);
        else
            *latest = *sighting;
        doubt(sighting, looking->is_mixed ? MAX(ns, period) : WAIT_DOUBT * (ns - share * period));
        add_seen(sighting, share * looking->cpu_ns / count);
        charge(sighting, false, ns, 0);
    }
    /* Most windows are shorter than a period. */
    if (!count)
        add_seen(latest, share_of(looking, latest) * looking->cpu_ns);
    if (thread->ring.page)
        thread->ring_ns =
            MIN(MAX(thread->ring_ns, -period), period) + looking->cpu_ns - count * period;
    if (!thread->ring.page || thread->ring.sees_kernel)
        return;
    thread->unseen_ns = MAX(thread->unseen_ns + looking->cpu_ns - count * period, -2 * period);
    if (thread->unseen_ns > 2 * period) {
        doubt(latest, thread->unseen_ns);
        thread->unseen_ns = 0;
    }
}

static void adjust_ring(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    double wanted = looking->request->period_ns, period = (double)thread->ring.period_ns;
    bool too_costly = thread->switching > looking->request->most_switching;
    if (looking->has_ended || looking->is_off || too_costly || wanted > period * 1.6 ||
        wanted < period / 1.6)
        close_ring(thread);
    if (too_costly)
        thread->switching /= 2;
    if (thread->ring.page || wanted <= 0 || looking->has_ended || looking->is_off ||
        looking->look.to < thread->retry_at || !looking->look.ran)
        return;
    /* Threads that never call a throttled function leave half of the rings to those that do. */
    unsigned most = TF_MAX_SAMPLED_THREADS / (TF_LOAD(looking->state->counters) ? 1 : 2);
    if (!too_costly && ring_count < most &&
        tf_ring_open(&thread->ring, thread->tid, (uint64_t)wanted))
        ring_count++;
    else
        thread->retry_at = looking->look.to + tf_ns_to_ticks((uint64_t)RETRY_NS);
}

/* What was known of the location's last owner says nothing of the next. */
static void change_owner(struct looking *looking, uint32_t owner)
{
    struct watched_thread *thread = looking->thread;
    close_ring(thread);
    *thread = (struct watched_thread){.owner = owner,
                                      .tid = TF_LOAD(looking->state->stored.tid),
                                      .time = thread->time,
                                      .read_at = thread->read_at,
                                      .cpu_ns = thread->cpu_ns,
                                      .off_switches = thread->off_switches,
                                      .was_off = thread->was_off};
    thread->stalls.thread = (uint16_t)looking->state->stored.index;
    thread->stalls.last_end = looking->look.to;
    if (looking->has_ended)
        return;
    thread->queue = tf_run_queue_of(thread->tid);
    double ran_ns = (double)tf_cpu_ns_of_thread((int)thread->tid);
    thread->ran_ns = MIN(ran_ns, LATELY_NS);
    thread->waited_ns = (double)thread->queue.wait_ns * thread->ran_ns / MAX(ran_ns, 1);
    looking->result->waited_ns += looking->cpu_ns * wait_per_cpu(thread);
}

/* A selected call has every function patched. So if the level is off outside it, all that the
 * thread has counted is from there. */
static void read_level(struct looking *looking)
{
    struct watched_thread *thread = looking->thread;
    uint32_t switches = tf_detail_off_switches();
    looking->is_off = tf_detail_is_off(tf_detail_of(looking->state)) ||
                      (tf_detail_is_off(TF_LOAD(tf_process.detail)) &&
                       (tf_thread_request(looking->state) & TF_REQUEST_PINNED));
    looking->is_mixed =
        thread->time && (switches != thread->off_switches || looking->is_off != thread->was_off);
    thread->off_switches = switches;
    thread->was_off = looking->is_off;
}

/* If not, its counters stand still whatever it calls. */
static bool can_count(const struct tf_thread_state *state)
{
    return TF_LOAD(state->counters) ||
           !(TF_LOAD(state->lacks_counters) || (TF_LOAD(state->flags.remote) & TF_REMOTE_LOST));
}

static void look_at(struct looking *looking)
{
    const struct tf_thread_state *state = looking->state;
    struct watched_thread *thread = looking->thread;
    struct tf_look *look = &looking->look;
    uint32_t owner = TF_LOAD(state->stored.owners);
    bool is_new = owner != thread->owner || !thread->time;
    look->shadow = tf_shadow_of(state);
    look->from = thread->time ? thread->time : last_time ? last_time : look->shadow.time;
    look->to = MAX(look->shadow.time, look->from);
    looking->elapsed_ns = (double)tf_ticks_to_ns(look->to - look->from);
    looking->has_ended = TF_LOAD(state->stored.ended_time);
    read_level(looking);
    if (is_new)
        thread->tid = TF_LOAD(state->stored.tid);

    /* Samples come first: one that is later than the counters' reading would prove nothing. */
    take_samples(looking);
    read_counters(looking);
    read_clock(looking);
    thread->time = look->to;
    look->read_at = thread->read_at;
    thread->read_at = tf_ticks();
    if (is_new) {
        place_running_time(looking);
        change_owner(looking, owner);
        return;
    }
    place_blocked_time(looking);
    place_running_time(looking);
    look->counted &= looking->request->unpatched_share >= 1 && can_count(state);
    struct tf_look_result *result = looking->result;
    const struct tf_suspect *suspect = &thread->stalls.suspect;
    if (looking->is_off || looking->has_ended)
        thread->stalls.latest.count = look->count = look->blocked = look->counted = 0;
    result->needs_counting |= tf_stalls_follow(&thread->stalls, look);
    result->has_suspect |= suspect->function != NULL;
    if (suspect->function && suspect->end > suspect->start) {
        double ns = (double)tf_ticks_to_ns(suspect->end - suspect->start);
        if (result->youngest_stall_ns <= 0 || ns < result->youngest_stall_ns)
            result->youngest_stall_ns = ns;
    }
    result->most_sampling_ns = MAX(result->most_sampling_ns, looking->cost_ns);
    adjust_ring(looking);
}

struct tf_look_result tf_look_at_threads(const struct tf_look_request *request)
{
    struct tf_look_result result = {0};
    uint64_t start = tf_ticks();
    TF_FOR_EACH (struct tf_thread, stored, tf_image()->threads) {
        if (stored->kind != TF_THREAD_PROGRAM || !TF_LOAD(stored->tid))
            continue;
        struct watched_thread **thread = &threads[stored->index];
        if (*thread || (*thread = tf_map_anonymous(sizeof **thread)))
            look_at(
                &(struct looking){request, &result, tf_state_of(stored), *thread,
                                  .look = {.sightings = sightings, .counted = request->counted}});
    }
    last_time = start;
    result.rings = ring_count;
    result.unfinished_ns = unfinished_ns;
    unfinished_ns = 0;
    return result;
}

void tf_look_stop(void)
{
    last_time = 0;
    for (uint32_t i = 0; i < MIN(TF_LOAD(tf_image()->thread_count), TF_FIRST_OTHER_THREAD); i++) {
        if (threads[i]) {
            close_ring(threads[i]);
            threads[i]->time = 0;
        }
    }
}
