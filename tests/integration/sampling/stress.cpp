// Threads that hold the locks of malloc, the dynamic linker and the unwinder most of the time.
// Usage: stress LIBRARY LIBRARY
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdexcept>
#include <thread>
#include <vector>

#include "../../programs/spinning/spin.h"

static std::atomic<int> destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

FUNCTION void allocate()
{
    void *volatile block = std::malloc(70000);
    std::free(block);
}

FUNCTION void fail()
{
    try {
        throw std::runtime_error("a text that is too long to be stored in place");
    } catch (const std::exception &) {
        dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
    }
}

FUNCTION void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        std::abort();
    reinterpret_cast<void (*)(long)>(dlsym(library, "plugin_run"))(0);
    dlclose(library);
}

// With libunwind in libgcc's place, this would skip the destructor.
static void *leave_early(void *)
{
    Guard guard;
    pthread_exit(nullptr);
}

FUNCTION void start_thread()
{
    pthread_t thread;
    int before = destroyed;
    if (pthread_create(&thread, nullptr, leave_early, nullptr) != 0 ||
        pthread_join(thread, nullptr) != 0 || destroyed == before)
        std::abort();
}

static void churn(int number, char **libraries)
{
    for (long end = thread_cpu_us() + 150000; thread_cpu_us() < end;) {
        for (int i = 0; i < 200; i++)
            allocate();
        for (int i = 0; i < 20; i++)
            fail();
        load(libraries[number % 2]);
        start_thread();
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::vector<std::thread> threads(4);
    for (int i = 0; i < 4; i++)
        threads[static_cast<size_t>(i)] = std::thread(churn, i, argv + 1);
    for (std::thread &thread : threads)
        thread.join();
    std::puts("done");
}
