// A stencil over a mesh class, which reaches every value through a small accessor.
#include <cmath>
#include <cstdio>
#include <vector>

class Mesh
{
  public:
    explicit Mesh(int side) : side_(side), values_(cells(), 1.0), fluxes_(cells(), 0.0)
    {
    }
    int side() const
    {
        return side_;
    }
    double &value(int i, int j)
    {
        return values_[index(i, j)];
    }
    double &flux(int i, int j)
    {
        return fluxes_[index(i, j)];
    }

  private:
    size_t cells() const
    {
        return index(side_, 0);
    }
    size_t index(int i, int j) const
    {
        return size_t(i) * size_t(side_) + size_t(j);
    }

    int side_;
    std::vector<double> values_, fluxes_;
};

// As if it were in another file.
__attribute__((noinline)) static double limited(double left, double right)
{
    return (left * right + std::fabs(left * right)) / (std::fabs(left + right) + 1e-9) +
           0.1 * std::sqrt(std::fabs(left - right));
}

__attribute__((noinline)) static void find_fluxes(Mesh &mesh)
{
    for (int i = 1; i < mesh.side() - 1; i++)
        for (int j = 1; j < mesh.side() - 1; j++)
            mesh.flux(i, j) = mesh.value(i - 1, j) + mesh.value(i + 1, j) + mesh.value(i, j - 1) +
                              mesh.value(i, j + 1) - 4 * mesh.value(i, j);
}

__attribute__((noinline)) static void advance(Mesh &mesh)
{
    for (int i = 1; i < mesh.side() - 1; i++) {
        for (int j = 1; j < mesh.side() - 1; j++)
            mesh.value(i, j) += 0.2 * mesh.flux(i, j);
        mesh.value(i, 0) = 2 + limited(mesh.flux(i, 1), mesh.flux(i, 2));
    }
}

int main()
{
    Mesh mesh(200);
    for (int step = 0; step < 160000; step++) {
        find_fluxes(mesh);
        advance(mesh);
    }
    std::printf("%g\n", mesh.value(100, 100));
}
