/* What GCC makes of C++ once it has inlined, and whether its sleds are really gone. */
#include "cases.h"

#include <algorithm>
#include <ctime>
#include <thread>
#include <vector>

#if __has_attribute(noipa)
#define WHOLE __attribute__((noipa))
#else
#define WHOLE TRACED
#endif

static long total;

WHOLE long leaf(long x)
{
    return x + 1;
}

/* It ends in three ways. */
WHOLE long varied(long x, long (*next)(long))
{
    if (x % 3 == 0)
        return leaf(x);
    if (x % 3 == 1)
        return next(x);
    return leaf(x) * 2;
}

struct record {
    long is_bad, message;
};

UNTRACED WHOLE __attribute__((cold)) long complain(const long *message)
{
    return *message;
}

/* Its cold part has an exit, and begins as a thunk does. */
WHOLE long checked(const record *one)
{
    return one->is_bad ? complain(&one->message) : 0;
}

/* The same code as another function's. */
TRACED static long left(long x)
{
    __asm__ volatile("" : "+r"(x));
    return x;
}

TRACED static long right(long x)
{
    __asm__ volatile("" : "+r"(x));
    return x;
}

struct first {
    virtual ~first() = default;
    long a = 1;
};

struct second {
    virtual ~second() = default;
    virtual long get(long x) = 0;
};

struct both : first, second {
    WHOLE long get(long x) override
    {
        return a + x;
    }
};

struct shared : virtual second {
    long b = 2;
    WHOLE long get(long x) override
    {
        return b + x;
    }
};

struct offset : first, shared {
    WHOLE long get(long x) override
    {
        return a + b + x;
    }
};

WHOLE long through(second &object, long x)
{
    return 3 * object.get(x);
}

/* For the plain build. */
__asm__(".ifndef __return__; .pushsection .text; .weak __return__; .hidden __return__;"
        "__return__: ret; .popsection; .endif");

/* Within its second instruction are the bytes of an exit: a call of the stub, and a return. */
WHOLE unsigned long lookalike()
{
    unsigned long bytes;
    __asm__ volatile(".byte 0x48, 0xb8, 0xe8; .long __return__ - 1f; 1: .byte 0xc3, 0, 0"
                     : "=a"(bytes));
    return bytes & 0xff;
}

static both one;
static offset other;

UNTRACED static long all(long x)
{
    static const record bad = {1, 2};
    return checked(&bad) + left(x) + right(x + 1) + varied(x, leaf) + through(one, x) +
           through(other, x) + (long)lookalike();
}

CASE(calls)
{
    for (long i = 0; i < 3; i++)
        total += all(i);
    printf("%ld\n", total);
}

/* The start of struct tracefit_fentry. Only a traced build has it. */
extern "C" __attribute__((weak, visibility("hidden"))) void (*volatile tracefit_module_fentry[2])();
extern "C" void count_hook();
extern "C" {
__attribute__((used)) long hooks_called;
}
__asm__(
    ".pushsection .text; .globl count_hook; count_hook: incq hooks_called(%rip); ret; .popsection");

UNTRACED static long hooks_of_all()
{
    void (*enter)() = tracefit_module_fentry[0], (*exit)() = tracefit_module_fentry[1];
    tracefit_module_fentry[0] = tracefit_module_fentry[1] = count_hook;
    hooks_called = 0;
    for (long i = 0; i < 3; i++)
        total += all(i);
    tracefit_module_fentry[0] = enter;
    tracefit_module_fentry[1] = exit;
    return *(volatile long *)&hooks_called;
}

CASE(counts_hooks)
{
    long hooks = hooks_of_all();
    printf("%ld hooks, %ld\n", hooks, total);
}

/* The test's time limit ends it if they never go. */
CASE(until_unpatched)
{
    do
        for (long i = 0; i < 30000; i++)
            total += all(i);
    while (hooks_of_all());
}

CASE(threads)
{
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; i++)
        threads.emplace_back([] {
            const long expected[] = {all(0), all(1), all(2)};
            while (clock() < CLOCKS_PER_SEC / 2)
                for (long j = 0; j < 30000; j++)
                    CHECK(all(j % 3) == expected[j % 3]);
        });
    for (std::thread &thread : threads)
        thread.join();
}

CASE(sorts)
{
    std::vector<long> values(1000);
    std::generate(values.begin(), values.end(), [] { return total = (total * 31 + 7) % 1009; });
    std::sort(values.begin(), values.end());
    printf("%ld\n", values[500]);
}
