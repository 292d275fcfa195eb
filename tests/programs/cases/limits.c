/* Programs that pass the internal limits. */
#include "cases.h"

#include <sys/syscall.h>
#include <time.h>
#include <tracefit.h>

LEAF(work)
LEAF(afterwards)

UNTRACED static int number(void)
{
    return (int)strtol(arguments[0], NULL, 10);
}

TRACED void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        work();
    __asm__ volatile("");
}

CASE(recursion)
{
    descend(number());
    afterwards();
}

TRACED void fill_at_depth(int depth)
{
    if (depth > 1)
        fill_at_depth(depth - 1);
    for (int i = 0; depth == 1 && i < 200000; i++)
        work();
    __asm__ volatile("");
}

CASE(full_at_depth)
{
    fill_at_depth(number());
}

/* Each level has ten functions, and each calls all ten of the next. */
// clang-format off
#define TEN(X, level, next)                                                                        \
    X(level, 0, next) X(level, 1, next) X(level, 2, next) X(level, 3, next) X(level, 4, next)      \
    X(level, 5, next) X(level, 6, next) X(level, 7, next) X(level, 8, next) X(level, 9, next)
// clang-format on
#define CALL(level, index, next) level##index();
#define DEFINE(level, index, next)                                                                 \
    TRACED void level##index(void)                                                                 \
    {                                                                                              \
        __asm__ volatile("" : : "i"(index) : "memory");                                            \
        call_##next();                                                                             \
    }
#define LEVEL(level, next)                                                                         \
    TEN(DEFINE, level, next)                                                                       \
    UNTRACED static void call_##level(void)                                                        \
    {                                                                                              \
        TEN(CALL, level, next)                                                                     \
    }

UNTRACED static void call_nothing(void)
{
}

LEVEL(f, nothing)
LEVEL(e, f)
LEVEL(d, e)
LEVEL(c, d)
LEVEL(b, c)
LEVEL(a, b)

CASE(paths)
{
    call_a();
}

CASE(regions)
{
    for (int i = 0; i < number(); i++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", i);
        tracefit_begin(name);
        tracefit_end(name);
    }
}

CASE(unbalanced)
{
    tracefit_end("never begun");
    work();
}

static pthread_barrier_t together;

TRACED void *meet(void *unused)
{
    pthread_barrier_wait(&together);
    return unused;
}

CASE(threads)
{
    pthread_t threads[512] = {0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 65536);
    pthread_barrier_init(&together, NULL, (unsigned)number());
    for (int i = 0; i < number(); i++)
        CHECK(pthread_create(&threads[i], &attributes, meet, NULL) == 0);
    for (int i = 0; i < number(); i++)
        pthread_join(threads[i], NULL);
}

UNTRACED static int count_mappings(void)
{
    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file);
    int count = 0;
    for (int letter; (letter = fgetc(file)) != EOF;)
        count += letter == '\n';
    fclose(file);
    return count;
}

CASE(one_thread_after_another)
{
    pthread_barrier_init(&together, NULL, 1);
    in_thread(meet);
    int before = count_mappings();
    for (int i = 1; i < number(); i++)
        in_thread(meet);
    CHECK(count_mappings() <= before + 4);
}

static time_t setback;

/* With TRACEFIT_CLOCK=monotonic and harness.interposing, this is our clock. */
UNTRACED int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec -= __atomic_load_n(&setback, __ATOMIC_RELAXED);
    return result;
}

CASE(clock)
{
    descend(2);
    __atomic_store_n(&setback, 2, __ATOMIC_RELAXED);
    descend(2);
    if (number())
        __atomic_store_n(&setback, 0, __ATOMIC_RELAXED);
    afterwards();
}
