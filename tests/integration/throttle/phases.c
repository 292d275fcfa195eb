/* `kernel` is hot and fast, and then, with the argument "slow", takes 200 us a call. `rare` is
 * short but seldom called, and `long_call` is long. Phases last for a CPU time, whatever else runs.
 * It prints how many calls `kernel` had in each phase. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define UNTRACED __attribute__((xray_never_instrument, no_instrument_function))
#else
#define UNTRACED __attribute__((no_instrument_function))
#endif

static volatile double state = 1;

UNTRACED static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

UNTRACED static void spin(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        continue;
}

__attribute__((noinline)) static void kernel(int slow)
{
    if (slow)
        spin(2e-4);
    for (int i = 0; i < 30; i++)
        state = state * 0.5 + 1;
}

__attribute__((noinline)) static void rare(void)
{
    state = state + 1;
}

__attribute__((noinline)) static void long_call(int slow, int count)
{
    for (int i = 0; i < count; i++)
        kernel(slow);
    state = 1;
}

UNTRACED static void phase(int slow, int count, double seconds)
{
    long rounds = 0;
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end; rounds++) {
        long_call(slow, count);
        rare();
    }
    printf("%ld %ld\n", rounds, rounds * count);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "calm") != 0)
        phase(0, 2000, 0.5);
    if (mode[0])
        phase(1, 2, mode[0] == 'c' ? 0.3 : 1.5);
    return 0;
}
