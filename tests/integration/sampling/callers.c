/* Calls MPI by many ways that look alike from below, and prints how often by each. */
#include <alloca.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../../programs/spinning/spin.h"

#define KINDS 4
#define WAYS 256
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static int choice[4];
static size_t size;

FUNCTION void meet(void)
{
    MPI_Barrier(MPI_COMM_SELF);
    STAY();
}

/* The first two have frames of one size. The others' are found by the frame pointer. */
#define LEVEL(name, next)                                                                          \
    FUNCTION void name##_plain(void)                                                               \
    {                                                                                              \
        next;                                                                                      \
        STAY();                                                                                    \
    }                                                                                              \
    FUNCTION void name##_twin(void)                                                                \
    {                                                                                              \
        next;                                                                                      \
        KEEP(0);                                                                                   \
    }                                                                                              \
    FUNCTION void name##_growing(void)                                                             \
    {                                                                                              \
        KEEP(alloca(size));                                                                        \
        next;                                                                                      \
        STAY();                                                                                    \
    }                                                                                              \
    FUNCTION void name##_realigned(void)                                                           \
    {                                                                                              \
        _Alignas(64) char aligned[64];                                                             \
        KEEP(aligned);                                                                             \
        KEEP(alloca(size));                                                                        \
        next;                                                                                      \
        STAY();                                                                                    \
    }                                                                                              \
    static void (*const volatile name[KINDS])(void) = {name##_plain, name##_twin, name##_growing,  \
                                                       name##_realigned};

LEVEL(inner, meet())
LEVEL(lower, inner[choice[3]]())
LEVEL(upper, lower[choice[2]]())
LEVEL(outer, upper[choice[1]]())

FUNCTION void jumps(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

FUNCTION void recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recurse(depth - 1);
    else
        meet();
    STAY();
}

FUNCTION void called_back(void)
{
    meet();
    STAY();
}

/* Its frame is that of the generated code. */
FUNCTION void calls(void (*function)(void))
{
    function();
    STAY();
}

FUNCTION void call_from_generated_code(void)
{
    static const char code[] = "\x50\xff\xd7\x58\xc3"; /* push %rax; call *%rdi; pop %rax; ret */
    void *page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*volatile generated)(void (*)(void)) = memcpy(page, code, sizeof code);
    mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
    void (*volatile compiled)(void (*)(void)) = calls;
    generated(called_back);
    compiled(called_back);
    compiled(called_back);
    STAY();
}

FUNCTION void work(void)
{
    spin(60);
}

int main(int argc, char **argv)
{
    static int counts[WAYS];
    static const char *const kinds[] = {"plain", "twin", "growing", "realigned"};
    unsigned seed = 7;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 20000; i++) {
        int way = rand_r(&seed) / 16 % WAYS;
        for (int level = 0; level < 4; level++)
            choice[level] = way >> 2 * level & 3;
        size = 16 * (size_t)(rand_r(&seed) / 16 % 9 + 1);
        counts[way]++;
        outer[choice[0]]();
    }
    for (int i = 0; i < 3; i++) {
        if (rank == 0)
            work();
        jumps();
    }
    call_from_generated_code();
    recurse(20);
    recurse(1000);
    for (int i = 0; rank == 0 && i < WAYS; i++)
        printf("outer_%s upper_%s lower_%s inner_%s %d\n", kinds[i & 3], kinds[i >> 2 & 3],
               kinds[i >> 4 & 3], kinds[i >> 6], counts[i]);
    MPI_Finalize();
    return 0;
}
