// Selected calls that end without an exit, or in unusual ways.
#include <csetjmp>
#include <tracefit.h>

#define KEEP extern "C" __attribute__((noinline, disable_tail_calls))

static volatile int sink;
static std::jmp_buf place;

KEEP void inside()
{
    sink = 1;
}

KEEP void outside()
{
    sink = 2;
}

KEEP void throws()
{
    inside();
    throw 1;
}

KEEP void jumps()
{
    inside();
    std::longjmp(place, 1); // NOLINT(cert-err52-cpp)
}

extern "C" __attribute__((noinline)) void tails()
{
    [[clang::musttail]] return inside();
}

KEEP void start_timer()
{
    tracefit_begin("timed");
}

KEEP void stop_timer()
{
    tracefit_end("timed");
}

int main()
{
    for (volatile int round = 0; round < 3; round = round + 1) {
        try {
            throws();
        } catch (int) {
            outside();
        }
        if (!setjmp(place))
            jumps();
        outside();
        tails();
        outside();
        start_timer();
        inside();
        stop_timer();
        outside();
    }
    return 0;
}
