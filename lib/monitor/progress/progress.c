#include "monitor/progress/progress.h"

#include <sys/param.h>
#include <time.h>

#include "base/clock.h"
#include "base/system.h"
#include "buffer/tables.h"
#include "image/waiting.h"
#include "record/core/thread.h"

#define SHORTEST_GAP_NS (50 * TF_MILLISECOND)
/* After a longer one the process was stopped or held, and that time does not count. */
#define LONGEST_GAP_NS (2 * TF_SECOND)

/* With more CPU time than this for each poll, the program works between them. Waking up from a
 * sleep costs more than a turn of a loop. */
#define SPINNING_POLL_NS 10000U
#define SLEEPING_POLL_NS 200000U

struct reading {
    uint64_t changes, polls;
    bool blocks;                  /* a thread is in a call that waits */
    uint64_t openmp_waits;        /* see wait_for_each_other */
    uint64_t least_cpu, most_cpu; /* of all threads but this one */
};

static struct tf_waiting_table *table;
static struct reading last, at_change;
static uint64_t polled; /* the last look that found more polls */

void tf_progress_watch_start(uint64_t timeout_ns)
{
    if (!(table = tf_table_alloc(sizeof *table, TF_NEED_REGION)))
        return;
    table->looked = table->changed = table->ran = tf_ticks();
    table->timeout_ns = timeout_ns;
    TF_RELEASE(tf_image()->sections[TF_SECTION_WAITING], tf_ref_of(table));
}

/* OpenMP's threads may spin while they wait. If all of them wait, this is a sum of the times of
 * their latest events; else 0. */
__attribute__((no_sanitize("thread"))) static uint64_t wait_for_each_other(void)
{
    uint64_t sum = 0;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        const struct tf_frame *top = TF_LOAD(thread->top);
        if (thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time) ||
            (!top->parent && tf_state_of(thread)->is_worker))
            continue;
        const struct tf_path *path = TF_LOAD(top->path);
        const struct tf_region *region = path ? tf_at(path->region) : NULL;
        if (!region || region->activity != TF_ACTIVITY_OPENMP_WAIT)
            return 0;
        sum += TF_LOAD(thread->now);
    }
    return sum;
}

static struct reading read_process(void)
{
    struct reading now = {.changes = TF_LOAD(tf_buffer.header->ranks) != 0,
                          .openmp_waits = wait_for_each_other()};
    TF_FOR_EACH (struct tf_thread_call, call, table->calls) {
        uint32_t kind = TF_ACQUIRE(call->kind);
        now.changes += tf_thread_call_changes(TF_LOAD(call->calls), kind);
        now.polls += TF_LOAD(call->polls);
        now.blocks |= kind != TF_OPEN_NONE && kind != TF_OPEN_POLLS;
    }
    struct timespec all = {0, 0};
    uint64_t before = tf_thread_cpu_ns();
    TF_SYSCALL(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &all);
    uint64_t after = tf_thread_cpu_ns(),
             all_ns = (uint64_t)all.tv_sec * TF_SECOND + (uint64_t)all.tv_nsec;
    now.least_cpu = all_ns - MIN(after, all_ns);
    now.most_cpu = all_ns - MIN(before, all_ns);
    return now;
}

static bool only_polls(uint64_t time)
{
    uint64_t polls = last.polls - at_change.polls, quiet = time - table->changed;
    uint64_t cpu_ns = last.most_cpu - MIN(at_change.most_cpu, last.most_cpu);
    bool sleeps = cpu_ns < tf_ticks_to_ns(quiet) / 4;
    return polls && time - polled <= quiet / 2 &&
           cpu_ns / polls < (sleeps ? SLEEPING_POLL_NS : SPINNING_POLL_NS);
}

void tf_progress_look(void)
{
    if (!table)
        return;
    uint64_t time = tf_ticks(), gap = time > table->looked ? time - table->looked : 0;
    if (tf_ticks_to_ns(gap) < SHORTEST_GAP_NS)
        return;
    if (tf_ticks_to_ns(gap) > LONGEST_GAP_NS) {
        table->changed += gap;
        table->ran += gap;
        polled += gap;
    }
    struct reading now = read_process();
    if (now.changes != last.changes) {
        /* What comes before its first communication says nothing about its steps. */
        if (last.changes > 1)
            table->longest_quiet = MAX(table->longest_quiet, time - table->changed);
        table->changed = time;
        TF_RELEASE(table->changes, now.changes);
        at_change = now;
    }
    bool spins = now.openmp_waits && now.openmp_waits == last.openmp_waits;
    if ((now.least_cpu > last.most_cpu && !spins) || now.changes != last.changes) {
        table->longest_blocked = MAX(table->longest_blocked, time - table->ran);
        table->ran = time;
    }
    if (now.polls != last.polls)
        polled = time;
    last = now;
    table->only_polls = only_polls(time);
    TF_RELEASE(table->looked, time);
}

uint64_t tf_quiet_ns(void)
{
    return table && last.changes ? tf_ticks_to_ns(table->looked - table->changed) : 0;
}

uint64_t tf_stuck_ns(void)
{
    if (!table || table->lacks_calls)
        return 0;
    return last.blocks || table->only_polls ? tf_quiet_ns()
                                            : tf_ticks_to_ns(table->looked - table->ran);
}
