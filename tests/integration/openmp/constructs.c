/* One of each OpenMP construct, on two threads. Tests find lines by the comments at their ends. */
#include <omp.h>
#include <stdio.h>

static int sum;

__attribute__((noinline)) static void work(int amount)
{
    __atomic_fetch_add(&sum, amount, __ATOMIC_RELAXED);
}

int main(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(2) /* parallel */
    {
#pragma omp for schedule(dynamic) /* loop */
        for (int i = 0; i < 8; i++)
            work(1);
#pragma omp single /* single */
        work(1);
#pragma omp master
        work(1);
#pragma omp barrier  /* barrier */
#pragma omp critical /* critical */
        work(1);
        omp_set_lock(&lock); /* lock */
        work(1);
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        if (omp_test_lock(&lock))
            omp_unset_lock(&lock);
#pragma omp sections
        {
#pragma omp section
            work(1);
#pragma omp section
            work(1);
        }
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 4; i++) {
#pragma omp ordered
            work(1);
        }
#pragma omp task /* task */
        work(1);
#pragma omp taskwait /* taskwait */
#pragma omp taskgroup
        {
#pragma omp task
            work(1);
        }
        work(0);
    }
    printf("%d\n", sum);
    return 0;
}
