/* An OpenMP program that forks inside a construct, and whose child has a team of its own. */
#include "cases.h"

#include <omp.h>
#include <sys/wait.h>

LEAF(work)

UNTRACED static void work_in_team(void)
{
#pragma omp parallel num_threads(2)
    work();
}

CASE(fork)
{
    work_in_team();
    pid_t child = -1;
#pragma omp critical
    child = fork();
    if (child == 0) {
        work_in_team();
        _exit(3);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

CASE(pauses)
{
#pragma omp parallel
    work();
    omp_pause_resource_all(strcmp(arguments[0], "hard") == 0 ? omp_pause_hard : omp_pause_soft);
#pragma omp parallel
    work();
}

CASE(team)
{
    work_in_team();
}
