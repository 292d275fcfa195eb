/* Tasks whose data has constructors and a large alignment, exceptions inside constructs, cancelled
 * tasks, and a fork. Prints what happened. */
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

namespace
{

std::atomic<int> copies, alive, misplaced, caught, uncancelled;

struct alignas(256) Tracked {
    const Tracked *self = this;
    Tracked()
    {
        alive++;
    }
    Tracked(const Tracked &)
    {
        alive++, copies++;
    }
    Tracked &operator=(const Tracked &) = delete;
    ~Tracked()
    {
        alive--;
    }
    void check() const
    {
        misplaced += self != this || reinterpret_cast<uintptr_t>(self) % 256;
    }
};

__attribute__((noinline)) void fail()
{
    throw 1;
}

__attribute__((noinline)) void survive()
{
    try {
        fail();
    } catch (int) {
        caught++;
    }
}

} // namespace

void use_tasks()
{
    Tracked tracked;
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < 4; i++) {
#pragma omp task firstprivate(tracked) if (i % 2)
            {
                tracked.check();
                survive();
            }
        }
#pragma omp critical
        survive();
    }
}

/* On one thread, no task starts before the end of the group, and the first cancels the others. */
void cancel_tasks()
{
#pragma omp parallel num_threads(1)
#pragma omp taskgroup
    for (int i = 0; i < 10; i++) {
#pragma omp task firstprivate(i)
        {
            uncancelled += i >= 0;
#pragma omp cancel taskgroup
        }
    }
}

void cancel_team()
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for
        }
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    }
}

/* The child of a process that has used libgomp can have no second thread. */
int fork_in_critical()
{
    pid_t child = 0;
#pragma omp parallel num_threads(1)
#pragma omp critical
    child = fork();
    int status = 0;
    if (child)
        return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : -1;
#pragma omp parallel num_threads(1)
#pragma omp task shared(status)
    status = 7;
    _exit(status);
}

int main()
{
    use_tasks();
    cancel_tasks();
    cancel_team();
    printf("%d copies, %d alive, %d misplaced, %d caught, %d uncancelled, child %d\n",
           copies.load(), alive.load(), misplaced.load(), caught.load(), uncancelled.load(),
           fork_in_critical());
}
