/* Nested teams, and teams of changing size, whose workers are slow to exit. Four threads at most
 * are ever in teams. */
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

static pthread_key_t key;

static void linger(void *unused)
{
    (void)unused;
    usleep(3000);
}

static void run_team(int size)
{
#pragma omp parallel num_threads(size)
    pthread_setspecific(key, &key);
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_key_create(&key, linger);
    omp_set_max_active_levels(2);
    for (int i = 0; i < 30; i++) {
        if (argc > 1) {
#pragma omp parallel num_threads(2)
            run_team(2);
        } else {
            run_team(i % 2 ? 2 : 4);
        }
    }
    return 0;
}
