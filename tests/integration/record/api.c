/* The user API. */
#include <errno.h>
#include <stddef.h>

#include <tracefit.h>

static volatile int work;

__attribute__((noinline)) static void start_timer(const char *name)
{
    tracefit_begin(name);
    work++;
}

__attribute__((noinline)) static void stop_timer(const char *name)
{
    tracefit_end(name);
    work++;
}

__attribute__((noinline)) static void solve(void)
{
    tracefit_begin("inside");
    work++;
    tracefit_end("inside");
}

int main(void)
{
    errno = EDOM;
    tracefit_region *step = tracefit_region_define("step", "model.c", 12);
    for (int i = 0; i < 2; i++) {
        tracefit_region_begin(step);
        tracefit_marker("halfway");
        tracefit_counter("residual", 0.5 / (i + 1));
        tracefit_region_end(step);
    }
    start_timer("timer");
    solve();
    stop_timer("timer");
    tracefit_end("never begun");
    tracefit_begin(NULL);
    tracefit_region_end(NULL);
    return errno != EDOM;
}
