/* Prints what `tracefit run` gave it, and ends with the status in its argument. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void show(const char *variable)
{
    const char *value = getenv(variable);
    printf("%s\n", value ? value : "");
    fflush(stdout);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    show("LD_PRELOAD");
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
