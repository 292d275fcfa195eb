/* Programs that each make tracing cost something else. argv[1] names one, and argv[2] is its number
 * of rounds. */
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <ucontext.h>
#include <vector>

#define APART __attribute__((noinline))

static thread_local volatile double value = 1;

/* A chain of dependent operations, about 2 ns a step. */
APART static void work(long steps)
{
    double x = value;
    for (long i = 0; i < steps; i++)
        x = x * 0.9999999 + 1e-9;
    value = x;
}

APART static void short_work()
{
    double x = value;
    for (int i = 0; i < 8; i++)
        x = x * 1.0000001 - 1e-9;
    value = x;
}

static void few_calls(long rounds)
{
    for (int i = 0; i < 506; i++)
        work(rounds);
}

static void bursts(long rounds)
{
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < 150000; i++)
            short_work();
        work(6000000);
    }
}

static void short_calls(long rounds)
{
    for (long round = 0; round < rounds; round++)
        short_work();
}

struct Grid {
    double cells[1024];
    double &at(int i)
    {
        return cells[i % 1024];
    }
};

/* With -finstrument-functions, each use of the accessor calls two hooks. */
static void accessors(long rounds)
{
    static Grid grid;
    for (long round = 0; round < rounds; round++) {
        for (int i = 1; i < 1024; i++)
            grid.at(i) = 0.5 * grid.at(i - 1) + value;
        work(1000);
    }
    value = grid.at(1023);
}

static void parallel_threads(long rounds)
{
    std::vector<std::thread> threads(4);
    for (std::thread &thread : threads)
        thread = std::thread(short_calls, rounds);
    for (std::thread &thread : threads)
        thread.join();
}

static void serial_threads(long rounds)
{
    for (long round = 0; round < rounds; round++)
        std::thread(short_calls, 500000).join();
}

static void short_threads(long rounds)
{
    for (long round = 0; round < rounds; round++)
        std::thread(work, 5000).join();
}

APART static void throw_from(int depth)
{
    if (!depth)
        throw 1;
    throw_from(depth - 1);
    __asm__ volatile("");
}

static void exceptions(long rounds)
{
    for (long round = 0; round < rounds; round++) {
        try {
            throw_from(5);
        } catch (int) {
            work(10);
        }
    }
}

static jmp_buf target;

APART static void jump()
{
    work(20);
    longjmp(target, 1);
}

static void jumps(long rounds)
{
    for (volatile long round = 0; round < rounds; round = round + 1)
        if (!setjmp(target))
            jump();
}

static ucontext_t scheduler, fiber;

APART static void yield_from(int depth)
{
    if (depth) {
        yield_from(depth - 1);
        __asm__ volatile("");
        return;
    }
    while (swapcontext(&fiber, &scheduler) == 0)
        work(200);
}

template <int depth> static void fibers(long rounds)
{
    std::vector<char> stack(1 << 16);
    getcontext(&fiber);
    fiber.uc_stack = {stack.data(), 0, stack.size()};
    makecontext(&fiber, [] { yield_from(depth); }, 0);
    for (long round = 0; round < rounds; round++)
        swapcontext(&scheduler, &fiber);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long rounds);
    } patterns[] = {{"few_calls", few_calls},
                    {"bursts", bursts},
                    {"accessors", accessors},
                    {"short_calls", short_calls},
                    {"parallel_threads", parallel_threads},
                    {"serial_threads", serial_threads},
                    {"short_threads", short_threads},
                    {"exceptions", exceptions},
                    {"jumps", jumps},
                    {"fibers", fibers<4>},
                    {"deep_fibers", fibers<40>}};
    for (const auto &pattern : patterns) {
        if (argc == 3 && strcmp(argv[1], pattern.name) == 0) {
            pattern.run(strtol(argv[2], nullptr, 10));
            return 0;
        }
    }
    fputs("usage: patterns NAME ROUNDS\n", stderr);
    return 2;
}
