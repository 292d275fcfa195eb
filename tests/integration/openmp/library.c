/* A library with OpenMP. With -DEARLY, its constructor uses that too. */
#include <omp.h>

static int numbers;

/* The end of the construct is a tail call. */
__attribute__((noinline)) void add_number(int number)
{
#pragma omp critical
    numbers += number;
}

/* 3, unless the team is another runtime's than omp_get_thread_num. The start of the team is a tail
 * call too. */
__attribute__((noinline)) static void start_team(void)
{
#pragma omp parallel num_threads(3)
    {
        add_number(omp_get_thread_num());
#pragma omp barrier
    }
}

int sum_of_thread_numbers(void)
{
    numbers = 0;
    start_team();
    return numbers;
}

#ifdef EARLY
__attribute__((constructor)) static void early(void)
{
    start_team();
}
#endif
