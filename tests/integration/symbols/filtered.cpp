// Functions that have more than one name.
#define KEEP __attribute__((noinline))

using count_t = unsigned long;
static volatile count_t sink;

struct mesh {
    KEEP explicit mesh(count_t cells);
    KEEP virtual ~mesh();
    KEEP double volume(const count_t &cell) const;
    KEEP double volume(int x, int y) const;
};

mesh::mesh(count_t cells)
{
    sink = cells;
}

mesh::~mesh()
{
    sink = 0;
}

double mesh::volume(const count_t &cell) const
{
    return (double)(sink = cell);
}

double mesh::volume(int x, int y) const
{
    return (double)(sink = x + y);
}

extern "C" KEEP void new_name()
{
    sink = 1;
}

extern "C" void old_name() __attribute__((alias("new_name")));

int main()
{
    mesh *volatile grid = new mesh(2);
    old_name();
    bool wrong = grid->volume(1) + grid->volume(1, 2) < 4;
    delete grid;
    return wrong;
}
