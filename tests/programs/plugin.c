/* A library for host.c. */
#include <unistd.h>

int farewell(void);
void work(int count);

static volatile double state = 1;

int farewell(void)
{
    return getppid();
}

__attribute__((noinline)) static void kernel(void)
{
    for (int i = 0; i < 30; i++)
        state = state * 0.5 + 1;
}

void work(int count)
{
    for (int i = 0; i < count; i++)
        kernel();
    state = 1;
}
