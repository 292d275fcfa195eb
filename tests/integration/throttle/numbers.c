/* Counts on `open` to give the lowest free descriptor, as a redirection of a stream does. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    long surprises = 0;
    while (clock() < CLOCKS_PER_SEC / 2) {
        close(STDIN_FILENO);
        (void)getppid();
        for (int file; (file = open("/dev/null", O_RDONLY)) != STDIN_FILENO; close(file))
            surprises++;
    }
    printf("%ld\n", surprises);
    return 0;
}
