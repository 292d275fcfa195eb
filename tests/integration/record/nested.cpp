// A small call tree with C++ names. It changes its directory, which must not move the trace.
#include <cstdio>
#include <unistd.h>

#define APART __attribute__((noinline))

namespace mesh
{
volatile int visits;

template <typename T> APART T visit(T value)
{
    visits = visits + 1;
    return value;
}

APART int refine(int depth)
{
    return depth ? refine(depth - 1) * visits : visit(1) + static_cast<int>(visit(2.0));
}

APART int last_step(int depth)
{
    return refine(depth); // a tail call
}
} // namespace mesh

int main(int argc, char **)
{
    std::printf("%d\n", mesh::last_step(argc));
    return chdir("/") ? 1 : 7;
}
