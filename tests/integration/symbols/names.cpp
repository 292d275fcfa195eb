// Functions of several kinds. With an argument, it first runs that as a shell command.
#include <clocale>
#include <cstdlib>

namespace physics
{
struct grid {
    int cells = 0;
    __attribute__((noinline)) grid &operator<<(int count) // LINE operator
    {
        cells += count;
        return *this;
    }
};

template <typename T> __attribute__((noinline)) T twice(T value) // LINE twice
{
    return value + value;
}
} // namespace physics

extern "C" __attribute__((noinline)) int plain_(int value) // LINE plain
{
    return value + 1;
}

int main(int argc, char **argv)
{
    std::setlocale(LC_ALL, "");
    // NOLINTNEXTLINE(bugprone-command-processor)
    if (argc > 1 && std::system(argv[1]) != 0)
        return 1;
    physics::grid grid;
    grid << physics::twice(plain_(argc));
    return grid.cells == 0;
}
