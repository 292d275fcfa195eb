#include "runtime/crash/dump.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

#include "arch/stack.h"
#include "base/assert.h"
#include "base/mask.h"
#include "base/strbuf.h"
#include "buffer/tables.h"
#include "monitor/monitor.h"
#include "output/directory.h"
#include "output/persist.h"
#include "process/calibrate.h"
#include "process/children.h"
#include "process/self.h"
#include "process/warnings.h"
#include "record/claim.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "runtime/crash/exit_race.h"
#include "runtime/crash/fallback.h"

/* For threads that are in a hook. The image can be read at any instant, so this may be short. */
#define TIMEOUT_NS (30 * TF_MILLISECOND)

/* Open MPI kills all ranks up to a second after SIGTERM, but at once when one has ended. */
#define LINGER_NS (900 * TF_MILLISECOND)

#define STACK_SIZE 65536U

/* The holder of this lock has all signals blocked, and owns what follows and the state of
 * fallback.c. */
static bool locked;
static bool settled; /* the trace or the final dump is written */
static uint64_t saved_at, saving_took;
static _Alignas(64) char stacks[2][STACK_SIZE];

/* What lock_dump has put aside. */
struct caller {
    uint64_t mask;
    int error_number;
};

/* No time-out: a slow disk is no reason to give up. */
static struct caller lock_dump(void)
{
    struct caller caller = {tf_mask(SIG_BLOCK, TF_ALL_SIGNALS), errno};
    while (__atomic_exchange_n(&locked, true, __ATOMIC_ACQUIRE))
        tf_sleep_ns(TF_MILLISECOND);
    return caller;
}

static void unlock_dump(struct caller caller)
{
    TF_ASSERT(TF_LOAD(locked));
    TF_RELEASE(locked, false);
    errno = caller.error_number;
    tf_mask(SIG_SETMASK, caller.mask);
}

struct task {
    void (*work)(void *);
    void *argument;
    bool done;
};

/* A handler of the program's may have left little room on the stack. */
static void call_on_own_stack(void (*work)(void *), void *argument)
{
    tf_call_on_stack(argument, work, stacks[0], STACK_SIZE);
}

static int run_helper(void *context)
{
    struct task *task = context;
    /* Under Valgrind the helper is a child of fork, which has no buffer. */
    if (!tf_image())
        return 0;
    TF_SYSCALL(SYS_setpgid, 0, 0);
    task->work(task->argument);
    task->done = true;
    return 0;
}

/* In the helper process if the job has several ranks, and otherwise or if that fails, here. */
static void call_in_helper(void (*work)(void *), void *argument)
{
    struct task task = {work, argument, false};
    /* As posix_spawn starts its child, but with no signal at its end. */
    int child = tf_buffer.header->ranks > 1
                    ? clone(run_helper, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK, &task)
                    : -1;
    if (child > 0)
        TF_SYSCALL(SYS_wait4, child, 0, __WCLONE, 0);
    if (!task.done)
        work(argument);
}

struct cause {
    const char *text; /* or null */
    int signal;
};

static const char *name_of(int signal)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[] = {
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGUSR1), NAME(SIGSEGV), NAME(SIGUSR2), NAME(SIGPIPE),
        NAME(SIGALRM), NAME(SIGTERM), NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGSYS)};
    return (size_t)signal < sizeof names / sizeof *names && names[signal] ? names[signal]
                                                                          : "a signal";
}

static void announce(void *context)
{
    const struct cause *how = context;
    const struct tf_header *header = tf_buffer.header;
    char who[16] = "the program", event[96];
    if (header->ranks)
        TF_PRINT_INTO(who, "rank %u", header->rank);
    if (how->text)
        TF_PRINT_INTO(event, "%s %s", who, how->text);
    else
        TF_PRINT_INTO(event, "%s got %s", who, name_of(how->signal));
    tf_fallback_announce(event);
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

static void save_and_announce(void *cause)
{
    const struct tf_header *header = tf_buffer.header;
    tf_fallback_save(&(struct tf_ending){header->state, header->signal, header->end_time}, true);
    announce(cause);
}

static void save_provisional(void *ending)
{
    tf_fallback_save(ending, false);
}

static void save_final(const char *cause, int signal)
{
    TF_ASSERT(TF_LOAD(locked) && !settled);
    struct tf_header *header = tf_buffer.header;
    struct tf_ending ending = ending_now(signal);
    /* Into the live header, so that the file of TRACEFIT_PERSIST has them too. */
    header->end_time = ending.time;
    header->signal = ending.signal;
    TF_RELEASE(header->state, ending.state);
    call_in_helper(save_and_announce, &(struct cause){cause, signal});
}

static void stop_recording(int signal)
{
    tf_thread_abandon_hook();
    tf_monitor_stop(0);
    /* Untraced, a fatal signal stops all threads on the spot, so they are held and never released.
     */
    if (signal)
        tf_threads_hold(TIMEOUT_NS);
    else
        tf_threads_stop(TIMEOUT_NS);
    tf_thread_disable();
    tf_monitor_stop(TIMEOUT_NS);
    tf_calibrate(&tf_buffer.header->clock);
}

static void stop_and_save(void *context)
{
    const struct cause *how = context;
    if (!tf_recorded_anything() || (how->signal == SIGTERM && tf_output_was_refused())) {
        tf_persist_remove();
        return;
    }
    uint64_t leave_at = tf_monotonic_ns() + LINGER_NS;
    stop_recording(how->signal);
    save_final(how->text, how->signal);
    if (tf_buffer.header->ranks > 1)
        tf_sleep_until(leave_at);
}

void tf_dump_final(const char *cause, int signal)
{
    if (!tf_is_traced_process())
        return;
    struct caller caller = lock_dump();
    if (!tf_claim_final_dump()) {
        TF_RELEASE(locked, false);
        tf_wait_for_dumping_thread();
        tf_mask(SIG_SETMASK, caller.mask);
        return;
    }
    if (!settled)
        call_on_own_stack(stop_and_save, &(struct cause){cause, signal});
    settled = true;
    tf_final_dump_done();
    unlock_dump(caller);
}

/* Provisional dumps that repeat take a twentieth of the run's time at most. */
static bool is_due(uint64_t interval_ns)
{
    uint64_t last = TF_LOAD(saved_at), age = tf_monotonic_ns() - last;
    return !last || !interval_ns || (age >= interval_ns && age >= 20 * TF_LOAD(saving_took));
}

static void save_and_go_on(void *context)
{
    const struct cause *how = context;
    if (!tf_recorded_anything())
        return;
    uint64_t start = tf_monotonic_ns();
    tf_threads_hold(TIMEOUT_NS);
    struct tf_ending ending = ending_now(how->signal);
    call_in_helper(save_provisional, &ending);
    tf_threads_release();
    TF_STORE(saved_at, tf_monotonic_ns());
    TF_STORE(saving_took, saved_at - start);
}

void tf_dump_provisional(int signal, uint64_t interval_ns)
{
    if (!is_due(interval_ns) || !tf_is_traced_process())
        return;
    struct caller caller = lock_dump();
    if (!settled && is_due(interval_ns))
        call_on_own_stack(save_and_go_on, &(struct cause){NULL, signal});
    unlock_dump(caller);
}

void tf_dump_announce(const char *cause, int signal)
{
    if (!tf_is_traced_process())
        return;
    struct caller caller = lock_dump();
    if (!settled && tf_fallback_has_image())
        call_on_own_stack(announce, &(struct cause){cause, signal});
    unlock_dump(caller);
}

void tf_dump_discard(void)
{
    if (!tf_is_traced_process())
        return;
    struct caller caller = lock_dump();
    if (!settled)
        tf_fallback_discard();
    TF_STORE(saved_at, 0);
    unlock_dump(caller);
}

void tf_dump_after_flush(bool written)
{
    struct caller caller = lock_dump();
    if (!settled && written) {
        tf_fallback_discard();
        tf_output_release();
        tf_persist_remove();
    } else if (!settled) {
        save_final("has ended, but the trace could not be written", 0);
    }
    settled = true;
    unlock_dump(caller);
}
