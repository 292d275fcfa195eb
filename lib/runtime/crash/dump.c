#include "runtime/crash/dump.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

#include "arch/stack.h"
#include "base/assert.h"
#include "base/mask.h"
#include "buffer/tables.h"
#include "monitor/monitor.h"
#include "output/directory.h"
#include "output/persist.h"
#include "process/calibrate.h"
#include "process/children.h"
#include "process/self.h"
#include "record/claim.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "runtime/crash/fallback.h"

/* For threads that are in a hook. The image can be read at any instant, so this may be short. */
#define TIMEOUT_NS (30 * TF_MILLISECOND)

/* Open MPI kills all ranks up to a second after SIGTERM, but at once when one has ended. */
#define LINGER_NS (900 * TF_MILLISECOND)

/* Not for ever: the thread that waits may hold a lock that the flush needs. */
#define EXIT_TIMEOUT_NS (60 * TF_SECOND)

/* What a thread that has written the dump gets to end the process, before another may. */
#define HEAD_START_NS (3 * TF_SECOND)

#define STACK_SIZE 65536U

static bool flush_claimed;
static int exiting_tid, dumping_tid;
static uint64_t head_start_end; /* 0 until the final dump is written */

/* The holder of this lock has all signals blocked, and owns what follows and the state of
 * fallback.c. */
static bool locked;
static bool settled; /* the trace or the final dump is written */
static uint64_t saved_at, saving_took;
static _Alignas(64) char stacks[2][STACK_SIZE];
static struct dump_request {
    const char *cause; /* or null */
    int signal, callers_errno;
    uint64_t callers_mask;
    struct tf_death death; /* without a cause after the flush */
    struct tf_ending ending;
    bool is_final, is_written;
} dump;

bool tf_claim_flush(void)
{
    return !__atomic_exchange_n(&flush_claimed, true, __ATOMIC_ACQ_REL);
}

bool tf_flush_is_claimed(void)
{
    return TF_LOAD(flush_claimed);
}

static bool claim(int *holder)
{
    int nobody = 0;
    return TF_SWAP_IF(*holder, nobody, tf_tid());
}

bool tf_claim_exit(void)
{
    return claim(&exiting_tid);
}

static bool is_another_thread(int tid)
{
    return tid && tid != tf_tid() && tf_is_traced_process();
}

void tf_wait_for_exiting_thread(void)
{
    if (is_another_thread(TF_ACQUIRE(exiting_tid)))
        tf_sleep_until(tf_monotonic_ns() + EXIT_TIMEOUT_NS);
}

void tf_wait_for_dumping_thread(void)
{
    if (!is_another_thread(TF_ACQUIRE(dumping_tid)))
        return;
    while (!TF_ACQUIRE(head_start_end))
        tf_sleep_ns(10 * TF_MILLISECOND);
    tf_sleep_until(TF_ACQUIRE(head_start_end));
}

/* False in a child process. No time-out: a slow disk is no reason to give up. */
static bool lock_dump(const char *cause, int signal)
{
    if (!tf_is_traced_process())
        return false;
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    while (__atomic_exchange_n(&locked, true, __ATOMIC_ACQUIRE))
        tf_sleep_ns(TF_MILLISECOND);
    dump = (struct dump_request){cause, signal, errno, .callers_mask = mask};
    return true;
}

static void unlock_dump(void)
{
    TF_ASSERT(TF_LOAD(locked));
    uint64_t mask = dump.callers_mask;
    errno = dump.callers_errno;
    TF_RELEASE(locked, false);
    tf_mask(SIG_SETMASK, mask);
}

/* A handler of the program's may have left little room on the stack. */
static void call_on_own_stack(void (*work)(void *))
{
    tf_call_on_stack(NULL, work, stacks[0], STACK_SIZE);
}

static void announce(void *unused)
{
    (void)unused;
    tf_fallback_announce(dump.cause, dump.signal);
}

static void write_dump(void)
{
    tf_fallback_save(&dump.ending, dump.is_final);
    if (dump.is_final)
        announce(NULL);
    dump.is_written = true;
}

static int run_helper(void *unused)
{
    (void)unused;
    /* Under Valgrind the helper is a child of fork, which has no buffer. */
    if (tf_image()) {
        TF_SYSCALL(SYS_setpgid, 0, 0);
        write_dump();
    }
    return 0;
}

static struct tf_ending ending_now(int signal)
{
    const struct tf_header *header = tf_buffer.header;
    if (TF_ACQUIRE(header->state) == TF_IMAGE_FINISHED)
        return (struct tf_ending){TF_IMAGE_FINISHED, 0, header->end_time};
    tf_locations_read_names();
    tf_children_count();
    return (struct tf_ending){TF_IMAGE_DIED, (uint32_t)signal, tf_time_after_events()};
}

/* In the helper process if the job has several ranks, and otherwise or if that fails, here. */
static void save(bool is_final)
{
    TF_ASSERT(TF_LOAD(locked) && !settled);
    struct tf_header *header = tf_buffer.header;
    if (dump.death.cause && TF_ACQUIRE(header->state) != TF_IMAGE_FINISHED)
        tf_cause_store(&dump.death, is_final);
    dump.ending = ending_now(dump.signal);
    dump.is_final = is_final;
    if (is_final) {
        /* Into the live header, so that the file of TRACEFIT_PERSIST has them too. */
        header->end_time = dump.ending.time;
        header->signal = dump.ending.signal;
        TF_RELEASE(header->state, dump.ending.state);
    }
    /* As posix_spawn starts its child, but with no signal at its end. */
    int child = header->ranks > 1
                    ? clone(run_helper, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL)
                    : -1;
    if (child > 0)
        TF_SYSCALL(SYS_wait4, child, 0, __WCLONE, 0);
    if (!dump.is_written)
        write_dump();
}

static void stop_recording(int signal)
{
    tf_thread_abandon_hook();
    tf_monitor_stop(0);
    /* Untraced, a fatal signal stops all threads on the spot, so they are held for good. */
    if (signal)
        tf_threads_hold(TIMEOUT_NS);
    else
        tf_threads_stop(TIMEOUT_NS);
    tf_thread_disable();
    tf_monitor_stop(TIMEOUT_NS);
    tf_calibrate(&tf_buffer.header->clock);
}

/* A program that is only sampled may crash before its first sample. Its stack still says where. */
static bool is_worth_saving(void)
{
    bool crashed = (dump.death.signal.flags & TF_SIGNAL_IS_FAULT) || dump.signal == SIGABRT;
    return tf_recorded_anything() || (crashed && tf_settings()->sample_period_ns);
}

static void stop_and_save(void *unused)
{
    (void)unused;
    if (!is_worth_saving() || (dump.signal == SIGTERM && tf_output_was_refused())) {
        tf_persist_remove();
        return;
    }
    uint64_t leave_at = tf_monotonic_ns() + LINGER_NS;
    stop_recording(dump.signal);
    save(true);
    if (tf_buffer.header->ranks > 1)
        tf_sleep_until(leave_at);
}

/* Inlined, since the place holds only for as long as the frame does. */
TF_INLINE void note_death(const struct tf_death *death)
{
    dump.death = *death;
    if (!death->place.sp)
        dump.death.place = tf_stack_top_here();
}

static void dump_finally(const char *words, const struct tf_death *death)
{
    if (!lock_dump(words, (int)death->signal.number))
        return;
    note_death(death);
    if (!claim(&dumping_tid)) {
        uint64_t mask = dump.callers_mask;
        TF_RELEASE(locked, false);
        tf_wait_for_dumping_thread();
        tf_mask(SIG_SETMASK, mask);
        return;
    }
    if (!settled)
        call_on_own_stack(stop_and_save);
    settled = true;
    TF_RELEASE(head_start_end, tf_monotonic_ns() + HEAD_START_NS);
    unlock_dump();
}

void tf_dump_final(const char *words, enum tf_cause cause, int status)
{
    dump_finally(words, &(struct tf_death){cause, status, .time = tf_ticks()});
}

void tf_dump_fatal(const struct tf_death *death)
{
    dump_finally(NULL, death);
}

/* Provisional dumps that repeat take a twentieth of the run's time at most. */
static bool is_due(uint64_t interval_ns)
{
    uint64_t last = TF_LOAD(saved_at), age = tf_monotonic_ns() - last;
    return !last || !interval_ns || (age >= interval_ns && age >= 20 * TF_LOAD(saving_took));
}

static void save_and_go_on(void *unused)
{
    (void)unused;
    if (!tf_recorded_anything())
        return;
    uint64_t start = tf_monotonic_ns();
    tf_threads_hold(TIMEOUT_NS);
    save(false);
    tf_threads_release();
    TF_STORE(saved_at, tf_monotonic_ns());
    TF_STORE(saving_took, saved_at - start);
}

void tf_dump_provisional(const struct tf_death *death, uint64_t interval_ns)
{
    if (!is_due(interval_ns) || !lock_dump(NULL, (int)death->signal.number))
        return;
    note_death(death);
    if (!settled && is_due(interval_ns))
        call_on_own_stack(save_and_go_on);
    unlock_dump();
}

void tf_dump_announce(const char *cause, int signal)
{
    if (!lock_dump(cause, signal))
        return;
    if (!settled && tf_fallback_has_image())
        call_on_own_stack(announce);
    unlock_dump();
}

void tf_dump_before_exec(const char *words)
{
    tf_dump_provisional(&(struct tf_death){TF_CAUSE_EXEC, TF_NO_STATUS, .time = tf_ticks()}, 0);
    tf_dump_announce(words, 0);
}

void tf_dump_discard(void)
{
    if (!lock_dump(NULL, 0))
        return;
    if (!settled)
        tf_fallback_discard();
    TF_STORE(saved_at, 0);
    unlock_dump();
}

void tf_dump_after_flush(bool written)
{
    if (!lock_dump("has ended, but the trace could not be written", 0))
        return;
    if (!settled && written) {
        tf_fallback_discard();
        tf_output_release();
        tf_persist_remove();
    } else if (!settled) {
        save(true);
    }
    settled = true;
    unlock_dump();
}
