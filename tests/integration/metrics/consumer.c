/* Uses known amounts of what the process's metrics measure. Usage: consumer MILLISECONDS. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

#define SIZE (64 << 20)

int main(int argc, char **argv)
{
    int zeros = open("/dev/zero", O_RDONLY), nothing = open("/dev/null", O_WRONLY);
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || zeros != 3 || memory == MAP_FAILED)
        return 2;
    usleep(100000);
    if (read(zeros, memory, SIZE) != SIZE || write(nothing, memory, SIZE / 2) != SIZE / 2)
        return 1;
    spin(100);
    return usleep(1000 * (useconds_t)strtoul(argv[1], NULL, 10)) != 0;
}
