/* Functions that are chosen while the program is being relocated. */
#include <sys/syscall.h>
#include <unistd.h>

static int by_adding(int value)
{
    return value + value;
}

__attribute__((noinline)) static int is_wanted(void)
{
#ifdef ASKS_KERNEL
    return syscall(SYS_getpid) > 0 && syscall(SYS_close, -1) == -1;
#else
    __asm__ volatile("");
    return 1;
#endif
}

static int (*choose(void))(int)
{
    return is_wanted() ? by_adding : 0;
}

int doubled(int value) __attribute__((ifunc("choose")));

__attribute__((target_clones("avx2", "default"))) int tripled(int value)
{
    return 3 * value;
}

#ifdef NO_POINTERS
#define FIRST doubled
#define SECOND tripled
#else
/* These are resolved before the PLT is set up. */
static int (*volatile chosen[])(int) = {doubled, tripled};
#define FIRST chosen[0]
#define SECOND chosen[1]
#endif

__attribute__((noinline)) int sixfold(int value)
{
    return FIRST(value) + SECOND(value) + doubled(tripled(value)) / 6;
}
