/* The share of the long calls that each strategy keeps, with room for a part of all calls.
 *
 * The run is a model of a time-stepping code, on a fake clock. As in real ones, one level holds
 * most calls, and the long calls sit on it too. */
#include <stdio.h>
#include <stdlib.h>

#include "recorder.h"

#define STEPS 4000
#define KERNELS 2500
#define LONG_NS 100000U
#define TICK_NS 5U

static uint64_t all_calls, long_calls;

static void call_begin(const struct tf_region *region, uint64_t *start)
{
    enter_after(4, region);
    *start = tf_fake_ticks;
}

static void call_end(const struct tf_region *region, uint64_t start, uint64_t ns)
{
    leave_after(ns / TICK_NS, region);
    all_calls++;
    long_calls += tf_fake_ticks - start >= LONG_NS / TICK_NS;
}

static void run(void)
{
    const struct tf_region *solver = define_region("solver", TF_CLASS_FUNCTION),
                           *step = define_region("step", TF_CLASS_FUNCTION),
                           *phase = define_region("phase", TF_CLASS_FUNCTION),
                           *kernel = define_region("kernel", TF_CLASS_FUNCTION),
                           *helper = define_region("helper", TF_CLASS_FUNCTION),
                           *exchange = define_region("exchange", TF_CLASS_MPI_P2P);
    uint64_t seed = 1, starts[5];
    all_calls = long_calls = 0;
    call_begin(solver, &starts[0]);
    for (int i = 0; i < STEPS; i++) {
        call_begin(step, &starts[1]);
        for (int j = 0; j < 4; j++) {
            call_begin(phase, &starts[2]);
            for (int k = 0; k < KERNELS; k++) {
                uint64_t dice = next_random(&seed);
                call_begin(kernel, &starts[3]);
                if (dice % 4 == 0) {
                    call_begin(helper, &starts[4]);
                    call_end(helper, starts[4], 20);
                }
                /* The chance of taking longer than t falls as 1/t. */
                call_end(kernel, starts[3], UINT64_C(30) * 1000000 / (1 + (dice >> 8) % 1000000));
            }
            call_end(phase, starts[2], 50);
        }
        call_begin(exchange, &starts[2]);
        call_end(exchange, starts[2], 2000 + next_random(&seed) % 120000);
        call_end(step, starts[1], 50);
    }
    call_end(solver, starts[0], 50);
}

static void count_long(const struct kept *kept, void *count)
{
    *(uint64_t *)count += kept->record.span >= LONG_NS / TICK_NS;
}

int main(void)
{
    static const char *const strategies[] = {"occurrence", "class", "depth", "duration",
                                             "duration"};
    const uint64_t bytes_for_all = (uint64_t)STEPS * 4 * KERNELS * 5 / 4 * 4;
    printf("long calls kept, with room for   10 %%     1 %%   0.1 %%\n");
    for (unsigned i = 0; i < 5; i++) {
        setenv("TRACEFIT_WINDOWS", i < 4 ? "off" : "auto", 1);
        printf("%-29s", i < 4 ? strategies[i] : "duration, with windows");
        for (uint64_t part = 10; part <= 1000; part *= 10) {
            struct tf_buffer_plan plan = {bytes_for_all / part, 0, 0, {1, 1, 0, 0}};
            tf_buffer_complete_plan(&plan);
            start_recorder(plan.budget + plan.tables_size, strategies[i]);
            run();
            uint64_t kept = 0;
            each_record(count_long, &kept);
            printf(" %5.1f %%", 100.0 * (double)kept / (double)long_calls);
        }
        printf("\n");
    }
    printf("of %llu calls, %llu take 100 us or more\n", (unsigned long long)all_calls,
           (unsigned long long)long_calls);
    return 0;
}
