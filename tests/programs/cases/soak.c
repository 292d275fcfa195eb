/* Threads that call and call: soak THREADS STEPS, where a step is 100 calls. With 0 steps it goes
 * on until it is killed. It prints its resident pages after a tenth of the steps and at the end. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __clang__
#define UNTRACED __attribute__((no_instrument_function, xray_never_instrument))
#else
#define UNTRACED __attribute__((no_instrument_function))
#endif

#define MAX_THREADS 16

static long steps;
static pthread_barrier_t together;

/* Durations spread over many bands, so that there is always more to drop. */
__attribute__((noinline)) void leaf(unsigned long number)
{
    for (unsigned long spins = number & -number & 0xfffff; spins >= 16; spins -= 16)
        __asm__ volatile("");
}

__attribute__((noinline)) void branch(unsigned long number)
{
    for (unsigned long i = 0; i < 10; i++)
        leaf(number * 10 + i);
    __asm__ volatile("");
}

__attribute__((noinline)) void step(unsigned long number)
{
    for (unsigned long i = 0; i < 9; i++)
        branch(number * 9 + i);
    __asm__ volatile("");
}

UNTRACED static void print_resident_pages(void)
{
    char text[128] = "", *second = text;
    FILE *file = fopen("/proc/self/statm", "r");
    if (file && fgets(text, sizeof text, file))
        strtol(text, &second, 10);
    if (file)
        fclose(file);
    /* Less those of files: code comes in when it first runs. */
    long resident = strtol(second, &second, 10);
    printf("%ld\n", resident - strtol(second, NULL, 10));
    fflush(stdout);
}

UNTRACED static void *run(void *prints)
{
    for (long number = 1; !steps || number <= steps; number++) {
        step((unsigned long)number);
        if (number == (steps ? steps / 10 : 1) || number == steps) {
            pthread_barrier_wait(&together);
            if (prints)
                print_resident_pages();
        }
    }
    return NULL;
}

UNTRACED int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    steps = strtol(argv[2], NULL, 10);
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (long i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    run(&steps);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
