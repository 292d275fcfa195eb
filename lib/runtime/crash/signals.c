#include "runtime/crash/signals.h"

#include <string.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/mask.h"
#include "base/next.h"
#include "monitor/control/reload.h"
#include "process/module.h"
#include "process/self.h"
#include "record/forks.h"
#include "runtime/crash/dump.h"
#include "runtime/crash/flush_guard.h"
#include "runtime/crash/signal_frame.h"

#define BIT TF_SIGNAL_BIT
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL))
#define TERMINATIONS (BIT(SIGTERM) | BIT(SIGINT) | BIT(SIGXCPU)) /* SIGKILL may follow */
#define CRASHES (FAULTS | BIT(SIGABRT))

/* Programs that look for an unused signal look among these. So we handle them only where our
 * sigaction can hide that. */
#define OTHERS                                                                                     \
    (BIT(SIGHUP) | BIT(SIGQUIT) | BIT(SIGTRAP) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGPIPE) |      \
     BIT(SIGALRM) | BIT(SIGXFSZ) | BIT(SIGSYS))

#define SIGNAL_N 32

/* A program that runs this long after a fault has survived it. */
#define OUTLIVED_NS (3 * TF_SECOND)

TF_NEXT(sigaction);

static uint64_t watched;
static bool sees_changes; /* the program's calls of sigaction reach our interposer */
static struct sigaction programs[SIGNAL_N]; /* the actions that the program has set */
static int changing;                        /* the thread that is inside a change */

static void handle(int number, siginfo_t *info, void *context);

bool tf_is_our_handler(sighandler_t handler)
{
    return (uintptr_t)handler == (uintptr_t)handle;
}

static sighandler_t handler_in_kernel(int number)
{
    struct sigaction action;
    return tf_next_sigaction()(number, NULL, &action) == 0 ? action.sa_handler : SIG_ERR;
}

bool tf_signal_is_ours(int number)
{
    return tf_is_our_handler(handler_in_kernel(number));
}

/* A JVM has faults as a matter of course, and aborts after one that is fatal. If it has loaded us,
 * it would also find our handler in the place of its own. */
static bool is_for_jvm(int number, sighandler_t handler)
{
    const struct tf_loaded *owner = tf_loaded_at((uintptr_t)handler);
    return (BIT(number) & FAULTS) && !sees_changes && owner &&
           strcmp(basename(owner->path), "libjvm.so") == 0;
}

/* Takes the action that the kernel has as the program's, and puts ours in its place. With SIG_IGN
 * the earlier action stays on record: system() sets SIG_IGN and later restores our handler, both
 * inside libc, where no interposer sees it. */
static void adopt(int number)
{
    struct sigaction action;
    if (tf_next_sigaction()(number, NULL, &action) != 0 || tf_is_our_handler(action.sa_handler) ||
        action.sa_handler == SIG_IGN || is_for_jvm(number, action.sa_handler) ||
        tf_reload_owns(number, action.sa_handler))
        return;
    programs[number] = action;
    if (action.sa_handler == SIG_DFL) {
        sigfillset(&action.sa_mask);
        action.sa_flags = SA_ONSTACK | SA_RESTART;
    }
    action.sa_flags &= (int)~SA_RESETHAND;
    action.sa_flags |= SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0);
    action.sa_sigaction = handle;
    tf_next_sigaction()(number, &action, NULL);
}

void tf_signal_change_begin(struct tf_signal_change *change, int number)
{
    bool ours = number > 0 && number < SIGNAL_N && (TF_ACQUIRE(watched) & BIT(number));
    int tid = tf_tid();
    /* A sanitiser's `signal` calls sigaction, and the outer change sees to both. */
    ours = ours && TF_LOAD(changing) != tid;
    change->number = ours ? number : 0;
    if (!ours)
        return;
    /* A child keeps our handlers until it sets its own. One of vfork shares our memory. */
    change->in_child = !tf_is_traced_process();
    if (!change->in_child) {
        change->mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
        unsigned rounds = 0;
        for (int nobody = 0; !TF_SWAP_IF(changing, nobody, tid); nobody = 0)
            tf_wait_a_little(&rounds);
    }
    change->programs = programs[number];
}

void tf_signal_change_end(const struct tf_signal_change *change)
{
    if (!change->number || change->in_child)
        return;
    TF_ASSERT(TF_LOAD(changing));
    int saved = errno;
    adopt(change->number);
    errno = saved;
    TF_RELEASE(changing, 0);
    tf_mask(SIG_SETMASK, change->mask);
}

void tf_signals_start(bool interposed)
{
    sees_changes = interposed;
    TF_RELEASE(watched, CRASHES | TERMINATIONS | (interposed ? OTHERS : 0));
    for (int number = 1; number < SIGNAL_N; number++) {
        struct tf_signal_change change;
        tf_signal_change_begin(&change, number);
        tf_signal_change_end(&change);
    }
}

void tf_signals_ignore_timers(void)
{
    static const struct sigaction ignore = {.sa_handler = SIG_IGN};
    uint64_t timers =
        BIT(SIGALRM) | BIT(SIGVTALRM) | BIT(SIGPROF) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGIO);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number >= SIGRTMIN || (timers & BIT(number)))
            tf_next_sigaction()(number, &ignore, NULL);
}

/* As the kernel does for SA_RESETHAND. */
__attribute__((noinline)) static void reset_to_default(int number)
{
    struct tf_signal_change change;
    tf_signal_change_begin(&change, number);
    change.programs.sa_handler = SIG_DFL;
    tf_next_sigaction()(number, &change.programs, NULL);
    tf_signal_change_end(&change);
}

static void dump_and_restore_default(int number, const siginfo_t *info, const ucontext_t *context)
{
    tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    struct tf_death death = tf_death_by_signal(number, info, context);
    tf_dump_fatal(&death);
    static const struct sigaction fatal = {.sa_handler = SIG_DFL};
    tf_next_sigaction()(number, &fatal, NULL);
}

void tf_signals_expect_abort(void)
{
    if (!tf_signal_stack().in_use || !tf_is_traced_process() || !tf_signal_is_ours(SIGABRT) ||
        TF_LOAD(programs[SIGABRT].sa_handler) != SIG_DFL)
        return;
    tf_flush_guard_escape();
    tf_wait_for_exiting_thread();
    dump_and_restore_default(SIGABRT, NULL, NULL);
}

/* Queues the signal again, to be delivered when our handler returns: a core file then shows the
 * place where it struck. */
static void die(int number, siginfo_t *info, ucontext_t *context)
{
    dump_and_restore_default(number, info, context);
    long pid = TF_SYSCALL(SYS_getpid), tid = tf_tid();
    if (!info || TF_SYSCALL(SYS_rt_tgsigqueueinfo, pid, tid, number, info) != 0)
        TF_SYSCALL(SYS_tgkill, pid, tid, number);
    if (!context) {
        tf_mask(SIG_UNBLOCK, BIT(number));
        return;
    }
    /* No other signal may overtake it. */
    uint64_t mask = ~BIT(number);
    __builtin_memcpy(&context->uc_sigmask, &mask, sizeof mask);
}

static bool is_fault(int number, const siginfo_t *info)
{
    return (BIT(number) & (FAULTS | BIT(SIGTRAP) | BIT(SIGSYS))) && info->si_code > 0;
}

static bool is_own_crash(int number, const siginfo_t *info)
{
    return is_fault(number, info) || ((BIT(number) & CRASHES) && info->si_code == SI_TKILL &&
                                      info->si_pid == TF_SYSCALL(SYS_getpid));
}

static void act_by_default(int number, siginfo_t *info, ucontext_t *context)
{
    /* The first process of a container ignores what it has no handler for. */
    if (TF_SYSCALL(SYS_getpid) == 1 && !is_fault(number, info)) {
        struct tf_death death = tf_death_by_signal(number, info, context);
        if (BIT(number) & (CRASHES | TERMINATIONS))
            tf_dump_provisional(&death, TF_SECOND);
        return;
    }
    if (is_own_crash(number, info) || number == SIGPIPE)
        tf_wait_for_exiting_thread();
    die(number, info, context);
}

/* The program's handler may be the last thing that runs: it may hang, crash with the signal
 * blocked, or take longer than the launcher allows. But a program that has outlived a fault faults
 * on purpose, and the image of that one would only mislead. */
__attribute__((noinline)) static void dump_before_handler(int number, const siginfo_t *info,
                                                          const ucontext_t *context)
{
    static uint64_t first_fault;
    static int saved_for;
    struct tf_death death = tf_death_by_signal(number, info, context);
    tf_cause_note_handler(&death);
    uint64_t now = tf_monotonic_ns(), first = 0;
    if ((BIT(number) & FAULTS) && !TF_SWAP_IF(first_fault, first, now) &&
        now > first + OUTLIVED_NS) {
        int last = __atomic_exchange_n(&saved_for, 0, __ATOMIC_RELAXED);
        if (last && (BIT(last) & FAULTS))
            tf_dump_discard();
    } else {
        TF_STORE(saved_for, number);
        tf_dump_provisional(&death, BIT(number) & FAULTS ? OUTLIVED_NS : TF_SECOND);
    }
}

static void handle(int number, siginfo_t *info, void *context)
{
    if (number <= 0 || number >= SIGNAL_N)
        return;
    int saved = errno;
    /* A handler that was installed past our interposer has replaced ours, and calls it as the
     * previous one, with any arguments. Had it found SIG_DFL, a crash would end the process. */
    bool chained = !sees_changes && !tf_signal_is_ours(number);
    if (!chained) {
        if (number == SIGSEGV && info->si_code > 0 && tf_forks_handle_fault(info->si_addr))
            return;
        if (is_own_crash(number, info) || (number == SIGBUS && info->si_code == SI_TIMER))
            tf_flush_guard_escape();
    }

    tf_handler handler = TF_LOAD(programs[number].sa_sigaction);
    int flags = TF_LOAD(programs[number].sa_flags);
    if ((uintptr_t)handler == (uintptr_t)SIG_DFL) {
        if (!chained)
            act_by_default(number, info, context);
        else if (BIT(number) & CRASHES)
            die(number, NULL, NULL);
        errno = saved;
        return;
    }

    /* SIGSEGV alone comes on a signal stack that the program did not ask for. */
    enum tf_signal_frame_plan plan = number == SIGSEGV && !chained
                                         ? tf_signal_frame_plan(context, flags)
                                         : TF_SIGNAL_FRAME_STAYS;
    if (plan == TF_SIGNAL_FRAME_NO_ROOM) {
        die(number, info, context);
        return;
    }
    if (((unsigned)flags & SA_RESETHAND) && !chained)
        reset_to_default(number);
    if (BIT(number) & (CRASHES | TERMINATIONS))
        dump_before_handler(number, chained ? NULL : info, chained ? NULL : context);
    errno = saved;
    if (plan == TF_SIGNAL_FRAME_MOVES)
        tf_signal_frame_move(handler, number, info, context);
    bool is_crash = !chained && is_own_crash(number, info);
    handler(number, info, context);
    /* The process now ends without coming here again: abort does, and the handler may have restored
     * SIG_DFL past our interposer. */
    if (is_crash && (number == SIGABRT || handler_in_kernel(number) == SIG_DFL))
        tf_dump_announce(NULL, number);
}
