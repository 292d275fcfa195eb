/* One parallel region with two callers, and a barrier in a function of its own. */
#include "../../programs/spinning/spin.h"

FUNCTION void kernel(void)
{
    spin(40);
}

FUNCTION void synchronise(void)
{
#pragma omp barrier
    STAY();
}

FUNCTION void solve(void)
{
#pragma omp parallel num_threads(2)
    {
        kernel();
        synchronise();
        STAY();
    }
    STAY();
}

FUNCTION void predict(void)
{
    solve();
    STAY();
}

FUNCTION void serial(void)
{
    spin(50);
}

int main(void)
{
    predict();
    serial();
    solve();
    solve();
    return 0;
}
