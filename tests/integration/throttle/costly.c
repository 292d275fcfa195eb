/* Does what argv[1] names, for the cost that the summary states. */
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static volatile int sink;
static jmp_buf target;
static ucontext_t scheduler, fiber;

APART static void tiny(void)
{
    sink++;
}

/* Goes `depth` calls deep, and then jumps out or yields for ever. */
APART static void dive(int depth, int jumps)
{
    if (depth > 1)
        dive(depth - 1, jumps);
    else if (jumps)
        longjmp(target, 1);
    while (depth == 1 && swapcontext(&fiber, &scheduler) == 0)
        continue;
    sink++;
}

static void *run_thread(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    while (strcmp(what, "calls") == 0 && clock() < CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 100000; i++)
            tiny();
    for (volatile int i = 0; strcmp(what, "jumps") == 0 && i < 10000; i++)
        if (!setjmp(target))
            dive(50, 1);
    if (strcmp(what, "fibers") == 0) {
        static char stack[1 << 16];
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&fiber, (void (*)(void))dive, 2, 49, 0);
        for (int i = 0; i < 10000; i++)
            swapcontext(&scheduler, &fiber);
    }
    pthread_t thread;
    for (int i = 0; strcmp(what, "threads") == 0 && i < 1000; i++)
        if (pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL))
            return 1;
    return 0;
}
