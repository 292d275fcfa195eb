/* Instrumented code that runs inside our hooks, or that we might call ourselves. */
#include "cases.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

LEAF(work)
LEAF(handlers_work)

static volatile long signals, steps;

TRACED void step(void)
{
    work();
    work();
}

TRACED void handler(int number)
{
    (void)number;
    handlers_work();
    signals++;
}

UNTRACED static void tick_every(long microseconds)
{
    struct itimerval period = {{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &period, NULL);
}

UNTRACED static void report(void)
{
    tick_every(0);
    FILE *file = fopen("counts", "w");
    CHECK(file && fprintf(file, "%ld %ld\n", signals, steps) > 0 && fclose(file) == 0);
}

UNTRACED static void choose_signal_stack(char *above)
{
    static char below[65536];
    stack_t stack = {.ss_sp = strcmp(arguments[0], "above") == 0 ? above : below, .ss_size = 65536};
    if (strcmp(arguments[0], "none") != 0)
        CHECK(sigaltstack(&stack, NULL) == 0);
}

TRACED void storm(void)
{
    tick_every(100);
    for (; signals < 1500; steps++)
        step();
    report();
}

UNTRACED static void in_storm(void (*function)(void), void (*action)(int))
{
    char above[65536];
    choose_signal_stack(above);
    on(SIGALRM, action, strcmp(arguments[0], "none") == 0 ? 0 : SA_ONSTACK);
    function();
    stack_t none = {.ss_flags = SS_DISABLE};
    sigaltstack(&none, NULL);
}

CASE(storm)
{
    in_storm(storm, handler);
}

static sigjmp_buf target;

TRACED void jumping_handler(int number)
{
    handler(number);
    siglongjmp(target, 1);
}

LEAF(afterwards)

TRACED void jump_about(void)
{
    if (!sigsetjmp(target, 1))
        tick_every(100);
    for (; signals < 1500; steps++)
        step();
    report();
    for (int i = 0; i < 1000; i++)
        afterwards();
    usleep(20000);
}

CASE(jumps_out)
{
    in_storm(jump_about, jumping_handler);
}

static ucontext_t contexts[2];
static volatile int running;

UNTRACED static void preempt(int number)
{
    (void)number;
    signals++;
    running = !running;
    swapcontext(&contexts[!running], &contexts[running]);
}

TRACED void other_fiber(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (;;)
        step();
}

CASE(preempted_fibers)
{
    static char stack[262144];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    sigfillset(&contexts[1].uc_sigmask);
    makecontext(&contexts[1], other_fiber, 0);
    on(SIGALRM, preempt, 0);
    tick_every(200);
    while (signals < 500)
        step();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    report();
}

#ifdef OWN_MALLOC
/* It holds a lock across instrumented calls, so a hook that called it would hang. */
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

/* GCC leaves out a function that it first saw in a system header. */
void *own_malloc(size_t size) __asm__("malloc");
void *own_calloc(size_t count, size_t size) __asm__("calloc");
void *own_realloc(void *block, size_t size) __asm__("realloc");
void own_free(void *block) __asm__("free");

LEAF(under_lock)

UNTRACED static void locked(void)
{
    pthread_mutex_lock(&heap_lock);
    under_lock();
    pthread_mutex_unlock(&heap_lock);
}

TRACED void *own_malloc(size_t size)
{
    locked();
    return __libc_malloc(size);
}

TRACED void *own_calloc(size_t count, size_t size)
{
    locked();
    return __libc_calloc(count, size);
}

TRACED void *own_realloc(void *block, size_t size)
{
    locked();
    return __libc_realloc(block, size);
}

TRACED void own_free(void *block)
{
    locked();
    __libc_free(block);
}

static void *(*volatile allocate)(size_t) = own_malloc;

/* Its first event is inside the lock. */
UNTRACED static void *allocate_much(void *unused)
{
    locked();
    for (int i = 0; i < 50000; i++)
        own_free(allocate(100));
    return unused;
}

CASE(malloc)
{
    in_thread(allocate_much);
    own_free(allocate(1));
}
#endif
