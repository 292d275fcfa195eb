/* Ways for a process to end, and handlers that have a say in it. */
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

LEAF(work)
LEAF(checkpoint)

static int *volatile nowhere = (int *)0x48;
static volatile int zero, one = 1;

TRACED void strike(int number)
{
    if (number == SIGSEGV) {
        *nowhere = 1;
    } else if (number == SIGBUS) {
        volatile int *beyond = mmap((void *)0x10000000, 4096, PROT_READ, MAP_SHARED | MAP_FIXED,
                                    memfd_create("empty", 0), 0);
        zero = *beyond;
    } else if (number == SIGFPE) {
        zero = one / zero;
    } else if (number == SIGILL) {
        __builtin_trap();
    } else if (number == SIGABRT) {
        abort();
    } else {
        kill(getpid(), number);
    }
}

UNTRACED static int chosen_signal(void)
{
    return (int)strtol(arguments[0], NULL, 10);
}

CASE(plain)
{
    work();
    strike(chosen_signal());
    say("survived\n");
}

CASE(in_sigsuspend)
{
    sigset_t mask;
    sigfillset(&mask);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    strike(SIGTERM);
    sigemptyset(&mask);
    sigsuspend(&mask);
    say("survived\n");
}

TRACED int descend(void)
{
    char padding[8192] = "";
    __asm__ volatile("" : : "r"(padding) : "memory");
    return one ? descend() + padding[0] : 0;
}

TRACED void *overflow(void *unused)
{
    descend();
    return unused;
}

CASE(overflow)
{
    overflow(NULL);
}

CASE(overflow_in_thread)
{
    in_thread(overflow);
}

UNTRACED static void report_and_exit(int number)
{
    (void)number;
    say("handler\n");
    _exit(7);
}

/* The kernel has nowhere to run this handler. */
CASE(overflow_with_handler)
{
    on(SIGSEGV, report_and_exit, SA_ONSTACK);
    overflow(NULL);
}

static char own_stack[16384];

UNTRACED static void exit_from_own_stack(int number)
{
    CHECK((size_t)((char *)__builtin_frame_address(0) - own_stack) < sizeof own_stack);
    report_and_exit(number);
}

UNTRACED static void *overflow_with_own_stack(void *unused)
{
    stack_t stack = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    CHECK(sigaltstack(&stack, NULL) == 0);
    return overflow(unused);
}

CASE(overflow_with_own_stack)
{
    on(SIGSEGV, exit_from_own_stack, SA_ONSTACK);
    in_thread(overflow_with_own_stack);
}

/* As the backtrace handlers of Open MPI and gfortran do. */
UNTRACED static void report_and_raise(int number)
{
    say("backtrace\n");
    signal(number, SIG_DFL);
    raise(number);
}

UNTRACED static void report(int number)
{
    (void)number;
    say("handler\n");
}

UNTRACED static void crash_again(int number)
{
    report(number);
    *nowhere = 2;
}

#define WITH_HANDLER(name, number, handler, flags)                                                 \
    CASE(name)                                                                                     \
    {                                                                                              \
        on(number, handler, flags);                                                                \
        work();                                                                                    \
        strike(number);                                                                            \
        say("survived\n");                                                                         \
    }

TRACED void save_state(int number)
{
    (void)number;
    checkpoint();
}

UNTRACED static void leave(int number)
{
    (void)number;
    exit(3);
}

WITH_HANDLER(raises_again, SIGSEGV, report_and_raise, 0)
WITH_HANDLER(one_shot, SIGSEGV, report, SA_RESETHAND)
WITH_HANDLER(handler_exits_at_once, SIGTERM, report_and_exit, 0)
WITH_HANDLER(abort_handler_returns, SIGABRT, report, 0)
WITH_HANDLER(handler_crashes, SIGSEGV, crash_again, 0)
WITH_HANDLER(checkpoints, SIGTERM, save_state, 0)
WITH_HANDLER(handler_exits, SIGINT, leave, 0)
WITH_HANDLER(ignores, SIGTERM, SIG_IGN, 0)

CASE(killed_after_warning)
{
    on(SIGTERM, report, 0);
    work();
    strike(SIGTERM);
    kill(getpid(), SIGKILL);
}

static char *page, *stack_of_main;

/* It needs more room than a signal stack has, and tramples the floating-point registers. */
UNTRACED static void unprotect(int number, siginfo_t *info, void *context)
{
    volatile char scratch[1 << 20];
    scratch[0] = scratch[sizeof scratch - 1] = (char)number;
    CHECK(info->si_addr == page && context);
    CHECK((size_t)(stack_of_main - (char *)__builtin_frame_address(0)) < 65536);
    char text[32];
    snprintf(text, sizeof text, "%f", one / 3.0);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

CASE(faults_on_purpose)
{
    stack_of_main = __builtin_frame_address(0);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    for (int i = 0; i < 1000; i++) {
        work();
        mprotect(page, 4096, PROT_NONE);
        errno = i;
        double value = one * 1.5 * i;
        __asm__ volatile("" : "+x"(value) : : "memory");
        *(volatile char *)page = 1;
        __asm__ volatile("" : "+x"(value) : : "memory");
        CHECK(errno == i && value == 1.5 * i);
    }
}

UNTRACED static const char *name_of(void (*handler)(int))
{
    return handler == SIG_DFL    ? "default"
           : handler == SIG_IGN  ? "ignored"
           : handler == SIG_HOLD ? "held"
           : handler == report   ? "report"
                                 : "foreign";
}

UNTRACED static void show(int number)
{
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    printf("%d %s %x %lx\n", number, name_of(action.sa_handler), (unsigned)action.sa_flags,
           action.sa_mask.__val[0]);
}

CASE(reads_back)
{
    for (int number = 1; number < 32; number++) {
        show(number);
        if (number == SIGKILL || number == SIGSTOP)
            continue;
        puts(name_of(signal(number, report)));
        show(number);
        siginterrupt(number, 1);
        show(number);
        puts(name_of(sysv_signal(number, report)));
        kill(getpid(), number);
        show(number);
        puts(name_of(sigset(number, SIG_HOLD)));
        puts(name_of(sigset(number, report)));
        show(number);
        sigignore(number);
        raise(number);
        show(number);
        puts(name_of(signal(number, SIG_DFL)));
    }
    CHECK(sigaction(-1, NULL, NULL) < 0 && errno == EINVAL);
    stack_t before, own = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    CHECK(sigaltstack(&own, &before) == 0 && before.ss_flags == SS_DISABLE && !before.ss_sp);
    own.ss_flags = SS_DISABLE;
    CHECK(sigaltstack(&own, &before) == 0 && before.ss_sp == own_stack);
    CHECK(sigaltstack(NULL, &before) == 0 && before.ss_flags == SS_DISABLE);
}

/* While it waits, system has SIGINT ignored, in a way that we cannot see. */
UNTRACED static void *look_at_action(void *unused)
{
    struct sigaction action = {0};
    while (action.sa_handler != SIG_IGN)
        sigaction(SIGINT, NULL, &action);
    close(open("fifo", O_WRONLY));
    return unused;
}

CASE(looks_during_system)
{
    pthread_t thread;
    CHECK(mkfifo("fifo", 0600) == 0 && pthread_create(&thread, NULL, look_at_action, NULL) == 0);
    CHECK(system("cat fifo; rm fifo") == 0); // NOLINT(bugprone-command-processor)
    pthread_join(thread, NULL);
    strike(SIGINT);
}

CASE(exits_at_once)
{
    work();
    _exit(7);
}

CASE(exits_quickly)
{
    work();
    quick_exit(7);
}

CASE(execs)
{
    work();
    char *environment[] = {"WORD=seven", NULL};
    execle("/bin/sh", "sh", "-c", "echo $WORD $0; exit 7", "zero", NULL, environment);
}

CASE(becomes)
{
    execv(arguments[0], arguments);
}

CASE(fails_to_exec)
{
    CHECK(execl("/missing", "missing", NULL) < 0 && errno == ENOENT);
    CHECK(execlp("missing-program", "missing", NULL) < 0 && errno == ENOENT);
    work();
}

static pthread_barrier_t together;

TRACED void *crash_together(void *unused)
{
    pthread_barrier_wait(&together);
    *nowhere = 1;
    return unused;
}

CASE(all_threads_crash)
{
    pthread_t thread;
    pthread_barrier_init(&together, NULL, 4);
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, crash_together, NULL);
    crash_together(NULL);
}

/* The flush makes a folder, so under harness.interposing this is a place in the middle of it. */
static void (*in_flush)(void);

UNTRACED int mkdir(const char *path, mode_t mode)
{
    void (*action)(void) = strstr(path, "incomplete") ? in_flush : NULL;
    if (action) {
        in_flush = NULL;
        close(creat("in_flush", 0666));
        action();
    }
    return (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

UNTRACED static void terminate(void)
{
    strike(SIGTERM);
}

UNTRACED static void crash(void)
{
    strike(SIGSEGV);
}

CASE(signal_in_flush)
{
    puts("buffered");
    in_flush = terminate;
}

CASE(exit_in_flush)
{
    on(SIGTERM, leave, 0);
    in_flush = terminate;
}

/* A watchdog and a progress report, which the program has no need to stop before it ends. */
UNTRACED static void let_timers_fire(void)
{
    strike(SIGVTALRM);
    strike(SIGRTMIN);
    strike(SIGALRM);
}

CASE(timers_in_flush)
{
    on(SIGVTALRM, report, 0);
    in_flush = let_timers_fire;
}

CASE(crash_in_flush)
{
    on(SIGSEGV, report_and_exit, 0);
    in_flush = crash;
    exit(5);
}

static volatile int flushing, struck;

UNTRACED static void *misbehave_in_flush(void *unused)
{
    while (!flushing)
        usleep(100);
    struck = 1;
    if (chosen_signal())
        strike(chosen_signal());
    exit(9);
    return unused;
}

UNTRACED static void let_thread_misbehave(void)
{
    for (flushing = 1; !struck;)
        usleep(100);
    usleep(50000);
}

CASE(thread_in_flush)
{
    pthread_t thread;
    pthread_create(&thread, NULL, misbehave_in_flush, NULL);
    in_flush = let_thread_misbehave;
    exit(5);
}

UNTRACED static void *idle(void *unused)
{
    return unused;
}

UNTRACED static ssize_t interrupt_writer(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    static int calls;
    if (calls++ == 0)
        raise(SIGINT);
    return (ssize_t)size;
}

/* malloc_stats prints while it holds malloc's lock. */
CASE(exit_inside_malloc)
{
    in_thread(idle);
    on(SIGINT, leave, 0);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = interrupt_writer});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
}

CASE(exit_on_signal_stack)
{
    stack_t stack = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    sigaltstack(&stack, NULL);
    on(SIGINT, leave, SA_ONSTACK);
    strike(SIGINT);
}

/* As Rust's runtime does, on a stack that has room for one signal's frame but not for two. */
UNTRACED static void report_and_abort(int number)
{
    volatile char message[256];
    message[0] = (char)number;
    say("stack overflow\n");
    abort();
}

static char *frame_bottom;

UNTRACED static void note_frame(int number)
{
    (void)number;
    frame_bottom = __builtin_frame_address(0);
}

CASE(aborts_on_a_small_stack)
{
    stack_t stack = {.ss_sp = own_stack, .ss_size = sizeof own_stack};
    sigaltstack(&stack, NULL);
    on(SIGURG, note_frame, SA_ONSTACK);
    raise(SIGURG);
    stack.ss_size = (size_t)(own_stack + sizeof own_stack - frame_bottom) + 1536;
    char *area = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area, 4096, PROT_NONE) == 0);
    stack.ss_sp = area + 4096;
    struct sigaction found;
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, NULL, &found) == 0);
    if (found.sa_handler == SIG_DFL)
        on(SIGSEGV, report_and_abort, SA_ONSTACK);
    work();
    strike(SIGSEGV);
}

/* As UCX does: it has found libc's sigaction by itself. */
UNTRACED static void reset_unseen(int number)
{
    static const unsigned long by_default[4];
    syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof(long));
}

CASE(resets_unseen)
{
    on(SIGSEGV, reset_unseen, SA_ONSTACK);
    say("armed\n");
    work();
    strike(SIGSEGV);
}

UNTRACED static void *overflow_at_once(void *unused)
{
    for (;;)
        *(volatile char *)__builtin_alloca(1024) = 0;
    return unused;
}

CASE(overflow_before_any_event)
{
    work();
    in_thread(overflow_at_once);
}

CASE(exits_by_system_call)
{
    work();
    syscall(SYS_exit_group, 7);
}

/* This ends only the calling thread. */
CASE(ends_its_thread_by_system_call)
{
    work();
    syscall(SYS_exit, 7);
}

CASE(ends_its_thread_past_libc)
{
    work();
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(7));
}

CASE(reuses_stderr)
{
    close(STDERR_FILENO);
    CHECK(open("results", O_CREAT | O_TRUNC | O_WRONLY, 0666) == STDERR_FILENO);
    CHECK(write(STDERR_FILENO, "42\n", 3) == 3);
    if (chosen_signal())
        strike(chosen_signal());
}

/* Runs the shell command that follows, and then many calls. */
CASE(after_command)
{
    CHECK(system(arguments[0]) == 0); // NOLINT(bugprone-command-processor)
    for (int i = 0; i < 100000; i++)
        work();
    exit(5);
}
