// Names that are awkward in a config file, a virtual call, and an OpenMP region.
#include <initializer_list>

#define FUNCTION __attribute__((noinline))

volatile int sink;

struct Shape {
    virtual void draw() = 0;
};

struct Grid : Shape {
    FUNCTION int operator[](const char *key)
    {
        return sink = *key == 'a';
    }
    FUNCTION void draw() override
    {
        sink = 2;
    }
};

template <typename T> FUNCTION T twice(T value)
{
    sink = 3;
    return value + value;
}

FUNCTION void fill(std::initializer_list<int> values)
{
    sink = *values.begin();
}

FUNCTION void in_parallel()
{
    sink = 4;
}

int main()
{
    Grid grid;
    Shape *volatile shape = &grid;
    shape->draw();
    fill({twice(grid["a"])});
#pragma omp parallel num_threads(1)
    in_parallel();
}
