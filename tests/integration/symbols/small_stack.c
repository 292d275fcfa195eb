/* Ends the program from a thread whose stack is far smaller than reading debug information needs.
 */
#include <pthread.h>
#include <stdlib.h>

static void *leave(void *unused)
{
    (void)unused;
    exit(0);
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 65536);
    pthread_create(&thread, &attributes, leave, NULL);
    pthread_join(thread, NULL);
    return 1;
}
