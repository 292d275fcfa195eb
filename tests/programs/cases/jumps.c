/* Ways to leave a function without returning. */
#include "cases.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

LEAF(work)
LEAF(cleanup)
LEAF(never)

static sigjmp_buf target;
static volatile int one = 1;

/* Its frame reaches below those of the skipped calls. */
TRACED void large(void)
{
    char padding[4096];
    __asm__ volatile("" : : "r"(padding) : "memory");
    work();
}

TRACED int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

UNTRACED static void through_untraced_code(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
}

TRACED void inner(void)
{
    if (one)
        siglongjmp(target, 1);
}

TRACED void outer(void)
{
    inner();
    never();
}

CASE(longjmp)
{
    if (!sigsetjmp(target, 1))
        outer();
    usleep(1000);
    large();
    if (!sigsetjmp(target, 0))
        outer();
    through_untraced_code();
}

static jmp_buf plain_target;

__attribute__((always_inline)) static inline void inlined(void)
{
    if (one)
        longjmp(plain_target, 1);
}

CASE(from_inlined)
{
    if (!setjmp(plain_target))
        inlined();
    work();
}

static volatile int jumps_out;

TRACED void handler(int number)
{
    (void)number;
    work();
    if (jumps_out)
        outer();
    if (!sigsetjmp(target, 0))
        outer();
    large();
}

TRACED void interrupted(void)
{
    raise(SIGUSR1);
    work();
}

static char *signal_stack;
#define STACK_SIZE ((size_t)256 << 10)

TRACED void *with_signal_stack(void *unused)
{
    stack_t stack = {.ss_sp = signal_stack, .ss_size = STACK_SIZE};
    CHECK(sigaltstack(&stack, NULL) == 0);
    interrupted();
    jumps_out = 1;
    if (!sigsetjmp(target, 1))
        interrupted();
    large();
    return unused;
}

CASE(signal_stack)
{
    char *area =
        mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int above = strcmp(arguments[0], "above") == 0;
    signal_stack = area + (above ? STACK_SIZE : 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, area + (above ? 0 : STACK_SIZE), STACK_SIZE);
    on(SIGUSR1, handler, SA_ONSTACK);
    pthread_t thread;
    pthread_create(&thread, &attributes, with_signal_stack, NULL);
    pthread_join(thread, NULL);
}

TRACED void at_exit(void)
{
    work();
}

TRACED void *leave(void *unused)
{
    if (one)
        exit(4);
    return unused;
}

CASE(exit_in_thread)
{
    atexit(at_exit);
    in_thread(leave);
}

TRACED void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    work();
    say("last\n");
    return NULL;
}

CASE(main_thread_ends_first)
{
    static pthread_t self, other;
    self = pthread_self();
    pthread_create(&other, NULL, outlive_main, &self);
    pthread_exit(NULL);
}

static ucontext_t scheduler, fibers[2];
static _Thread_local ucontext_t *home;

TRACED void yield(int self)
{
    CHECK(swapcontext(&fibers[self], home) == 0);
}

TRACED void fiber(int self)
{
    work();
    yield(self);
    large();
}

TRACED void resume(int which)
{
    home = &scheduler;
    CHECK(swapcontext(&scheduler, &fibers[which]) == 0);
}

UNTRACED static void make(int which, void (*function)(int))
{
    static char stacks[2][STACK_SIZE];
    getcontext(&fibers[which]);
    fibers[which].uc_stack = (stack_t){.ss_sp = stacks[which], .ss_size = STACK_SIZE};
    fibers[which].uc_link = &scheduler;
    makecontext(&fibers[which], (void (*)(void))function, 1, which);
}

CASE(fibers)
{
    make(0, fiber);
    make(1, fiber);
    for (int i = 0; i < 4; i++)
        resume(i % 2);
}

TRACED void *resume_elsewhere(void *unused)
{
    resume(0);
    return unused;
}

CASE(moved_fiber)
{
    make(0, fiber);
    resume(0);
    in_thread(resume_elsewhere);
}

TRACED void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else
        yield(0);
    work();
}

TRACED void deep_fiber(int self)
{
    dive(100 + self);
    setcontext(&scheduler);
}

UNTRACED static long mapped_pages(void)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(text, NULL, 10);
}

CASE(many_fibers)
{
    long before = mapped_pages();
    for (int i = 0; i < 2000; i++) {
        make(0, deep_fiber);
        resume(0);
        resume(0);
    }
    CHECK(mapped_pages() - before < 100);
}

TRACED void start_over(int unused)
{
    (void)unused;
    large();
    setcontext(&scheduler);
}

TRACED void rewind_to(const ucontext_t *context)
{
    char padding[2048];
    memset(padding, 0xff, sizeof padding);
    __asm__ volatile("" : : "r"(padding) : "memory");
    setcontext(context);
}

CASE(context_resumed_twice)
{
    static volatile int returns;
    make(0, start_over);
    CHECK(swapcontext(&scheduler, &fibers[0]) == 0);
    if (++returns < 3)
        rewind_to(&scheduler);
    large();
}
