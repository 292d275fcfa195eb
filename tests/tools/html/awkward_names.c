/* Regions named by the arguments, then more short calls than a small buffer holds. */
#include <time.h>
#include <tracefit.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        tracefit_begin(argv[i]);
        tracefit_counter(argv[i], i);
        nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
        tracefit_end(argv[i]);
    }
    for (int i = 0; i < 300000; i++) {
        tracefit_begin("short");
        tracefit_end("short");
    }
    return 0;
}
