// Threads in numbers. Usage: threads MODE COUNT
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <thread>
#include <vector>

#define FUNCTION extern "C" __attribute__((noinline))

static pthread_barrier_t barrier;

FUNCTION void leaf()
{
    __asm__ volatile("");
}

FUNCTION void work(long calls)
{
    for (long i = 0; i < calls; i++)
        leaf();
    __asm__ volatile("");
}

FUNCTION void *named(void *name)
{
    work(1);
    pthread_setname_np(pthread_self(), static_cast<const char *>(name));
    pthread_barrier_wait(&barrier);
    return nullptr;
}

FUNCTION void *brief(void *unused)
{
    work(1);
    return unused;
}

// All are alive at once. Each makes `calls` calls, and then idles while the caller makes its own.
static void crowd(unsigned count, long calls, long own_calls)
{
    pthread_barrier_init(&barrier, nullptr, count + 1);
    std::vector<std::thread> threads(count);
    for (std::thread &thread : threads) {
        thread = std::thread([calls] {
            work(calls);
            pthread_barrier_wait(&barrier);
            pthread_barrier_wait(&barrier);
        });
    }
    pthread_barrier_wait(&barrier);
    work(own_calls);
    pthread_barrier_wait(&barrier);
    for (std::thread &thread : threads)
        thread.join();
}

static void give_names()
{
    static char solver[] = "solver", writer[] = "writer";
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_t thread;
    pthread_create(&thread, nullptr, named, solver);
    std::thread other(named, writer);
    pthread_join(thread, nullptr);
    other.join();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    auto count = static_cast<unsigned>(std::strtoul(argv[2], nullptr, 10));
    if (std::strcmp(argv[1], "names") == 0) {
        give_names();
    } else if (std::strcmp(argv[1], "busy") == 0) {
        crowd(count, 10, 2000000);
    } else if (std::strcmp(argv[1], "crowd") == 0) {
        crowd(count, 60000, 1);
    } else {
        for (unsigned i = 0; i < count; i += 2) {
            pthread_t threads[2];
            for (pthread_t &thread : threads)
                if (pthread_create(&thread, nullptr, brief, nullptr) != 0)
                    return 1;
            for (pthread_t &thread : threads)
                pthread_join(thread, nullptr);
        }
    }
}
