/* Starts a thread and at once counts on `open` to give the lowest free descriptor. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    long surprises = 0;
    spin(20);
    for (int round = 0; round < 200; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
            return 1;
        for (int i = 0; i < 100; i++) {
            close(STDIN_FILENO);
            for (int file; (file = open("/dev/null", O_RDONLY)) != STDIN_FILENO; close(file))
                surprises++;
        }
        pthread_join(thread, NULL);
    }
    printf("%ld\n", surprises);
    return 0;
}
