// Four steps that never return: the odd ones throw, and the even ones jump. The sweep in step N has
// 10N+1 leaves, and the one after each step has one.
#include <csetjmp>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static volatile int sink;
static std::jmp_buf place;

extern "C" KEEP void leaf()
{
    sink = 1;
}

extern "C" KEEP void sweep(int leaves)
{
    for (int i = 0; i < leaves; i++)
        leaf();
}

namespace grid
{
KEEP void step(int number, const char *)
{
    sweep(10 * number + 1);
    if (number % 2)
        throw 1;
    if (number)
        std::longjmp(place, 1); // NOLINT(cert-err52-cpp)
}
} // namespace grid

int main()
{
    for (volatile int number = 1; number <= 4; number = number + 1) {
        try {
            if (!setjmp(place)) // NOLINT(cert-err52-cpp)
                grid::step(number, "");
        } catch (int) {
            sink = 2;
        }
        sweep(1);
    }
    return 0;
}
