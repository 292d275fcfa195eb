/* The forms of teams, loops and tasks for which GCC calls different functions of libgomp. Each adds
 * up the numbers below 8, and the program fails if one gets another sum. */
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define FORM(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void list_##name(void)                                     \
    {                                                                                              \
        forms[form_count++] = (struct form){#name, name};                                          \
    }                                                                                              \
    __attribute__((noinline)) static void name(void)

static struct form {
    const char *name;
    void (*run)(void);
} forms[128];
static int form_count;
static long sum;

/* Not constants, or GCC would combine each loop with its parallel region. */
static volatile long long_end = 8;
static volatile unsigned long long ull_end = 8;

__attribute__((noinline)) static void work(long number)
{
    __atomic_fetch_add(&sum, number, __ATOMIC_RELAXED);
}

#define COMBINED(name, ...)                                                                        \
    FORM(combined_##name)                                                                          \
    {                                                                                              \
        PRAGMA(omp parallel for schedule(__VA_ARGS__))                                             \
        for (long i = 0; i < 8; i++)                                                               \
            work(i);                                                                               \
    }

#define LOOP(name, type, end, inner, ...)                                                          \
    FORM(name)                                                                                     \
    {                                                                                              \
        long extra = 0;                                                                            \
        PRAGMA(omp parallel)                                                                       \
        {                                                                                          \
            PRAGMA(omp for __VA_ARGS__)                                                            \
            for (type i = 0; i < (end); i++) {                                                     \
                inner work((long)i);                                                               \
            }                                                                                      \
        }                                                                                          \
        work(extra);                                                                               \
    }

#define LOOPS(name, inner, ...)                                                                    \
    LOOP(loop_##name, long, long_end, inner, __VA_ARGS__)                                          \
    LOOP(loop_ull_##name, unsigned long long, ull_end, inner, __VA_ARGS__)
#define SCHEDULE(name, ...) COMBINED(name, __VA_ARGS__) LOOPS(name, , schedule(__VA_ARGS__))
#define IN_ORDER(name, ...)                                                                        \
    LOOPS(ordered_##name, PRAGMA(omp ordered), ordered __VA_ARGS__)                                \
    LOOPS(doacross_##name, PRAGMA(omp ordered depend(source)), ordered(1) __VA_ARGS__)

COMBINED(auto, auto)
SCHEDULE(dynamic, monotonic : dynamic)
SCHEDULE(guided, monotonic : guided)
SCHEDULE(runtime, monotonic : runtime)
SCHEDULE(any_dynamic, dynamic)
SCHEDULE(any_guided, guided)
SCHEDULE(any_runtime, nonmonotonic : runtime)
SCHEDULE(plain_runtime, runtime)
IN_ORDER(static, schedule(static))
IN_ORDER(dynamic, schedule(dynamic))
IN_ORDER(guided, schedule(guided))
IN_ORDER(runtime, schedule(runtime))
IN_ORDER(reducing, schedule(dynamic) reduction(task, + : extra))
LOOPS(reducing, , schedule(dynamic) reduction(task, + : extra))

FORM(combined_sections)
{
#pragma omp parallel sections
    {
        work(20);
#pragma omp section
        work(8);
    }
}

FORM(reducing_sections)
{
    long total = 0;
#pragma omp parallel
#pragma omp sections reduction(task, + : total)
    {
#pragma omp task in_reduction(+ : total)
        total += 20;
#pragma omp section
        total += 8;
    }
    work(total);
}

FORM(reducing_team)
{
    long total = 0;
#pragma omp parallel reduction(task, + : total)
#pragma omp task in_reduction(+ : total)
    total += 14;
    work(total);
}

FORM(copied_single)
{
#pragma omp parallel
    {
        long half = 0;
#pragma omp single copyprivate(half)
        half = 14;
#pragma omp critical(name)
        work(half);
    }
}

FORM(wide_atomic)
{
    long double total = 0;
#pragma omp parallel
#pragma omp atomic
    total += 14;
    work((long)total);
}

#define TASKLOOP(name, type, end, number, ...)                                                     \
    FORM(name)                                                                                     \
    {                                                                                              \
        long total = 0, numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};                                     \
        PRAGMA(omp parallel)                                                                       \
        PRAGMA(omp single)                                                                         \
        PRAGMA(omp taskloop num_tasks(4) __VA_ARGS__)                                              \
        for (type i = 0; i < (end); i++)                                                           \
            number;                                                                                \
        work(total + numbers[0]);                                                                  \
    }

TASKLOOP(taskloop_plain, long, 8, work(i), )
TASKLOOP(taskloop_ull, unsigned long long, ull_end, work((long)i), )
TASKLOOP(taskloop_nogroup, long, 8, work(i), nogroup)
TASKLOOP(taskloop_undeferred, long, 8, work(i), if (0))
TASKLOOP(taskloop_copying, long, 8, work(numbers[i]), firstprivate(numbers))
TASKLOOP(taskloop_copying_undeferred, long, 8, work(numbers[i]), firstprivate(numbers) if (0))
TASKLOOP(taskloop_reducing, long, 8, total += i, reduction(+ : total))
TASKLOOP(taskloop_reducing_copying, long, 8, total += numbers[i],
         reduction(+ : total) firstprivate(numbers))

#define DETACHED(name, number, ...)                                                                \
    FORM(name)                                                                                     \
    {                                                                                              \
        long numbers[8] = {0, 28};                                                                 \
        PRAGMA(omp parallel)                                                                       \
        PRAGMA(omp single)                                                                         \
        {                                                                                          \
            omp_event_handle_t event;                                                              \
            PRAGMA(omp task detach(event) __VA_ARGS__)                                             \
            {                                                                                      \
                work(number);                                                                      \
                omp_fulfill_event(event);                                                          \
            }                                                                                      \
            PRAGMA(omp taskwait)                                                                   \
        }                                                                                          \
        work(numbers[0]);                                                                          \
    }

DETACHED(task_detached, 28, )
DETACHED(task_detached_copying, numbers[1], firstprivate(numbers))

FORM(task_with_much_data)
{
    long double a = long_end, b = a, c = a, d = a, e = a, f = a, g = a, h = a;
#pragma omp parallel
#pragma omp single
#pragma omp task firstprivate(a, b, c, d, e, f, g, h)
    work((long)(a + b + c + d + e + f + g + h) - 36);
}

FORM(undeferred_after_another)
{
    long value = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : value) shared(value)
        value = 28;
#pragma omp task depend(in : value) shared(value) if (0)
        work(value);
    }
}

/* As GCC compiled them before 4.9. */
typedef void body(void *);
void GOMP_parallel_start(body *, void *, unsigned), GOMP_parallel_end(void);
void GOMP_parallel_sections_start(body *, void *, unsigned, unsigned);
void GOMP_parallel_loop_static_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_dynamic_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_guided_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_runtime_start(body *, void *, unsigned, long, long, long);
bool GOMP_loop_runtime_next(long *, long *);
unsigned GOMP_sections_next(void);
void GOMP_loop_end_nowait(void), GOMP_sections_end_nowait(void);

#define OLD(name, start, ...)                                                                      \
    static void old_##name(void *data);                                                            \
    FORM(start_##name)                                                                             \
    {                                                                                              \
        long half = 14;                                                                            \
        start(old_##name, &half, __VA_ARGS__);                                                     \
        old_##name(&half);                                                                         \
        GOMP_parallel_end();                                                                       \
    }                                                                                              \
    __attribute__((noinline)) static void old_##name(__attribute__((unused)) void *data)

#define OLD_LOOP(schedule, ...)                                                                    \
    OLD(loop_##schedule, GOMP_parallel_loop_##schedule##_start, 0, 0, 8, __VA_ARGS__)              \
    {                                                                                              \
        for (long i, end; GOMP_loop_runtime_next(&i, &end);)                                       \
            while (i < end)                                                                        \
                work(i++);                                                                         \
        GOMP_loop_end_nowait();                                                                    \
    }

OLD_LOOP(static, 1, 2)
OLD_LOOP(dynamic, 1, 2)
OLD_LOOP(guided, 1, 2)
OLD_LOOP(runtime, 1)

OLD(team, GOMP_parallel_start, 2)
{
    work(*(long *)data);
}

OLD(sections, GOMP_parallel_sections_start, 2, 2)
{
    while (GOMP_sections_next())
        work(*(long *)data);
    GOMP_sections_end_nowait();
}

int main(void)
{
    omp_set_num_threads(2);
    for (int i = 0; i < form_count; i++) {
        sum = 0;
        forms[i].run();
        printf("%s\n", forms[i].name);
        if (sum != 28)
            return EXIT_FAILURE;
    }
    return 0;
}
