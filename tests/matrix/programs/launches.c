/* usage: launches COUNT [abort]. See ../new_hook/queue.c. */
#include <stdint.h>
#include <stdlib.h>

void tracefit_queue_launch(unsigned nth, uint64_t items);

int main(int argc, char **argv)
{
    for (unsigned i = 0; i < strtoul(argv[1], NULL, 10); i++)
        tracefit_queue_launch(i, 1000 + i);
    if (argc > 2)
        abort();
    return 0;
}
