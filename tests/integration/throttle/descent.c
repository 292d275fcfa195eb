/* One recursion of 2000 calls, each of which takes 100 us by itself. */
#include <time.h>

static volatile int returns;

__attribute__((noinline)) static void descend(int depth)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10000; clock() <= end;)
        continue;
    if (depth > 1)
        descend(depth - 1);
    returns = returns + 1;
}

int main(void)
{
    descend(2000);
    return 0;
}
