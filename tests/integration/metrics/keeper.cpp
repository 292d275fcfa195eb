/* Takes memory in one of several ways, for a second or so: keeper WAY. */
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <malloc.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define TRACED extern "C" __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

static void *volatile kept;
static std::list<std::vector<char>> records;

/* It takes fifty times what any leak does, in blocks of the leak's size too. */
TRACED void scratch()
{
    std::vector<std::vector<char>> rows(2000, std::vector<char>(1000));
    free(kept = malloc(30 << 20));
}

TRACED void by_new()
{
    for (int i = 0; i < 1000; i++)
        records.emplace_back(1000, 1);
}

TRACED void by_realloc()
{
    static char *log;
    static size_t size;
    CHECK(kept = realloc(log, size += 1 << 20));
    log = static_cast<char *>(kept);
    memset(log + size - (1 << 20), 1, 1 << 20);
}

TRACED void by_thread()
{
    void *block;
    CHECK(posix_memalign(&block, 4096, 1 << 20) == 0);
    kept = memset(block, 1, 1 << 20);
}

TRACED void touch_more()
{
    static char *array = static_cast<char *>(malloc(100 << 20));
    kept = memset(array += 1 << 20, 1, 1 << 20);
}

/* Large blocks are all noted. */
static void check_results()
{
    volatile size_t huge = SIZE_MAX / 2;
    void *block = &block;
    for (int i = 0; i < 100; i++) {
        errno = EDOM;
        kept = memalign(1 << 16, 1 << 20);
        CHECK(errno == EDOM && reinterpret_cast<uintptr_t>(kept) % (1 << 16) == 0);
        CHECK(!realloc(kept, huge) && errno == ENOMEM);
        free(kept);
        CHECK(!(kept = calloc(huge, 4)) && !(kept = malloc(huge)));
        CHECK(posix_memalign(&block, 3, 1 << 20) == EINVAL && block == &block);
        CHECK(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF);
        kept = aligned_alloc(64, 1 << 20);
        CHECK(malloc_usable_size(kept) >= 1 << 20);
        free(kept);
        free(valloc(1 << 20));
    }
}

int main(int, char **argv)
{
    std::string way = argv[1];
    if (way == "results") {
        int status = 0;
        pid_t child = fork();
        check_results();
        if (!child)
            _exit(0);
        return waitpid(child, &status, 0) != child || status;
    }
    for (int step = 0; step < 60; step++) {
        scratch();
        if (way == "by_new")
            by_new();
        else if (way == "by_realloc")
            by_realloc();
        else if (way == "by_thread")
            std::thread(by_thread).join();
        else
            touch_more();
        usleep(15000);
    }
}
