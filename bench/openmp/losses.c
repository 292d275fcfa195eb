/* Loses time on four threads in one known way. It sleeps for its work, so that it needs no CPUs.
 * Usage: losses serial|imbalance|loop|critical|lock|tasks|nested. */
#include <omp.h>
#include <string.h>
#include <unistd.h>

static omp_lock_t lock;

static void work(int units)
{
    usleep(25000U * (unsigned)units);
}

static void share(const char *way)
{
    if (strcmp(way, "imbalance") == 0) {
        work(1 + omp_get_thread_num());
    } else if (strcmp(way, "loop") == 0) {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 5; i++)
            work(2);
    } else if (strcmp(way, "critical") == 0) {
#pragma omp critical
        work(1);
    } else if (strcmp(way, "lock") == 0) {
        omp_set_lock(&lock);
        work(1);
        omp_unset_lock(&lock);
    } else if (strcmp(way, "tasks") == 0) {
        /* One for each thread. With more, the runtimes' schedules differ. */
        int units = 1 + omp_get_thread_num();
#pragma omp task
        work(units);
    } else if (strcmp(way, "nested") == 0) {
#pragma omp parallel num_threads(2)
        work(1 + 3 * omp_get_thread_num());
    } else {
        work(2);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    omp_init_lock(&lock);
    omp_set_max_active_levels(2);
    for (int step = 0; step < 10; step++) {
#pragma omp parallel num_threads(4)
        share(argv[1]);
        if (strcmp(argv[1], "serial") == 0)
            work(2);
    }
    return 0;
}
