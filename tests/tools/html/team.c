/* Two OpenMP threads that make more calls than a small buffer holds. */
static volatile int sink;

__attribute__((noinline)) static void work(int i)
{
    if (i < 0)
        sink = i;
    __asm__ volatile("");
}

int main(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 200000; i++)
        work(i);
    return 0;
}
