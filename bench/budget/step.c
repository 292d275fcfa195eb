/* How long one reduction step stalls its thread, in a small buffer and a large one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hooks/hook.h"
#include "recorder.h"

#define RUNS 3
#define MAX_STALLS 4096
#define OVERFLOW 4

/* The run is the same each time, so the least time of each stall is without interrupts. */
static uint64_t stalls[MAX_STALLS];

/* Times each call that finds no room, refill included. Records are padded so that a large buffer
 * fills in seconds, and bands fill evenly so that each step frees much. */
static void time_stalls(uint64_t budget)
{
    start_recorder(budget, "duration");
    const struct tf_region *region = define_region("call", TF_CLASS_FUNCTION);
    uint64_t padding[12], seed = 1;
    for (unsigned i = 0; i < 12; i++)
        padding[i] = UINT64_MAX;
    uint64_t *stall = stalls;
    for (uint64_t calls = OVERFLOW * budget / sizeof padding;
         calls-- && stall < stalls + MAX_STALLS;) {
        enter_after(1, region);
        tf_fake_ticks += UINT64_C(1) << next_random(&seed) % 12;
        struct tf_thread_state *local = tf_hook_begin(1);
        tf_leave_begin(local, (uintptr_t)region, 1, TF_BY_REGION);
        uint64_t start = tf_buffer_room() ? 0 : tf_monotonic_ns();
        tf_leave_finish(local, padding, 6);
        if (start && tf_buffer_room()) {
            uint64_t time = tf_monotonic_ns() - start;
            *stall = *stall && *stall < time ? *stall : time;
            stall++;
        }
        tf_hook_end(local);
    }
}

int main(void)
{
    static const unsigned mebibytes[] = {1, 32, 1024};
    for (unsigned i = 0; i < 6; i++) {
        const char *windows = i < 3 ? "off" : "auto";
        setenv("TRACEFIT_WINDOWS", windows, 1);
        memset(stalls, 0, sizeof stalls);
        for (int run = 0; run < RUNS; run++)
            time_stalls((uint64_t)mebibytes[i % 3] << 20);
        uint64_t longest = 0;
        for (unsigned stall = 0; stall < MAX_STALLS; stall++)
            longest = stalls[stall] > longest ? stalls[stall] : longest;
        printf("longest stall in %4uM, windows %-4s: %6.2f us   target <= 20: %s\n",
               mebibytes[i % 3], windows, (double)longest / 1000,
               longest <= 20000 ? "met" : "MISSED");
    }
    return 0;
}
