/* Calls a short function in the pattern that the argument names. It prints a line for each function
 * with its true calls, seconds and stalls. The seconds are those of the loops around it. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define UNTRACED __attribute__((xray_never_instrument, no_instrument_function))
#else
#define UNTRACED __attribute__((no_instrument_function))
#endif
#define CALLED __attribute__((noinline))

#define MILLION 1000000L
#define STALL_NS (50 * MILLION)

static struct {
    const char *name;
    long calls, ns, stalls;
} truth[2];

static volatile double sink = 1;
static unsigned table[1024];

UNTRACED static long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLION + time.tv_nsec;
}

UNTRACED static void sleep_ns(long ns)
{
    nanosleep(&(struct timespec){0, ns}, NULL);
}

UNTRACED __attribute__((always_inline)) static inline double iterate(double x, long steps)
{
    for (long i = 0; i < steps; i++)
        x = x * 0.9999999 + 1e-9;
    return x;
}

/* Each waits for the result of the call before it. */
CALLED double chained(double x)
{
    return iterate(x, 8);
}

CALLED double second(double x)
{
    return iterate(x, 9);
}

CALLED double in_libm(double x)
{
    return exp(-x) + 0.5;
}

CALLED double sleeper(long call, double x)
{
    if (call % (2 * MILLION) == MILLION + 12345) {
        sleep_ns(STALL_NS);
        truth->stalls++;
    }
    return iterate(x, 8);
}

CALLED double spinner(long call, double x)
{
    if (call % (2 * MILLION) == MILLION + 12345) {
        x = iterate(x, 16 * MILLION);
        truth->stalls++;
    }
    return iterate(x, 8);
}

/* The calls of these overlap in the CPU, so that a counter hides behind nothing. */
CALLED unsigned hash(unsigned key)
{
    for (int i = 0; i < 16; i++)
        key = (key ^ key >> 15) * 2246822519U;
    return key;
}

CALLED unsigned accessor(unsigned index)
{
    return table[index % 1024];
}

CALLED void other_work(long steps)
{
    sink = iterate(sink, steps);
}

#define LOOP(function, which, type, next)                                                          \
    CALLED static void call_##function(long calls)                                                 \
    {                                                                                              \
        long start = now_ns();                                                                     \
        type x = (type)sink;                                                                       \
        for (long i = 0; i < calls; i++)                                                           \
            x = (next);                                                                            \
        sink = x != 0;                                                                             \
        __atomic_store_n(&truth[which].name, #function, __ATOMIC_RELAXED);                         \
        __atomic_fetch_add(&truth[which].calls, calls, __ATOMIC_RELAXED);                          \
        __atomic_fetch_add(&truth[which].ns, now_ns() - start, __ATOMIC_RELAXED);                  \
    }

LOOP(chained, 0, double, chained(x))
LOOP(second, 1, double, second(x))
LOOP(in_libm, 0, double, in_libm(x))
LOOP(sleeper, 0, double, sleeper(i, x))
LOOP(spinner, 0, double, spinner(i, x))
LOOP(hash, 0, unsigned, x + hash((unsigned)i))
LOOP(accessor, 0, unsigned, x + accessor((unsigned)i))

static void *run_thread(void *calls)
{
    call_chained(*(long *)calls);
    return NULL;
}

static void run_threads(int count, long calls)
{
    pthread_t threads[128];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_thread, &calls);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_bursts(int count, long calls, long other_steps, long pause_ns)
{
    for (int i = 0; i < count; i++) {
        call_chained(calls);
        other_work(other_steps);
        if (pause_ns)
            sleep_ns(pause_ns);
    }
}

int main(int argc, char **argv)
{
    const char *pattern = argc > 1 ? argv[1] : "";
    table[argc] = 1;
#define IS(name) (strcmp(pattern, name) == 0)
    if (IS("steady"))
        call_chained(80 * MILLION);
    if (IS("rare-bursts"))
        run_bursts(80, 120000, 8 * MILLION, 0);
    if (IS("frequent-bursts"))
        run_bursts(120, 350000, 4 * MILLION, 0);
    if (IS("set-up"))
        run_bursts(1, 10 * MILLION, 600 * MILLION, 0);
    if (IS("work-and-sleep"))
        run_bursts(250, 150000, 0, 5 * MILLION);
    if (IS("two-phases")) {
        call_chained(10 * MILLION);
        call_second(60 * MILLION);
    }
    if (IS("4-threads"))
        run_threads(4, 30 * MILLION);
    if (IS("16-threads"))
        run_threads(16, 10 * MILLION);
    if (IS("100-threads"))
        run_threads(100, 3 * MILLION / 2);
    for (int i = 0; IS("thread-after-thread") && i < 80; i++)
        run_threads(1, MILLION);
    if (IS("library"))
        call_in_libm(80 * MILLION);
    if (IS("stalls-asleep"))
        call_sleeper(50 * MILLION);
    if (IS("stalls-running"))
        call_spinner(50 * MILLION);
    if (IS("overlapping"))
        call_hash(150 * MILLION);
    if (IS("accessor"))
        call_accessor(1000 * MILLION);
    for (int i = 0; i < 2 && truth[i].name; i++)
        printf("%s %ld %f %ld\n", truth[i].name, truth[i].calls, (double)truth[i].ns / 1e9,
               truth[i].stalls);
    return 0;
}
