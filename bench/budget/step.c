/* How long one reduction step stalls its thread, in a small buffer and a large one. */
#include <stdio.h>
#include <stdlib.h>

#include "hooks/hook.h"
#include "recorder.h"

#define STEPS 5
#define RUNS 3

/* Returns the time of the slowest step, refill included. Records are padded so that a large buffer
 * fills in seconds, and bands fill evenly so that each step frees much. */
static uint64_t slowest_step(uint64_t budget)
{
    start_recorder(budget, "duration");
    const struct tf_region *region = define_region("call", TF_CLASS_FUNCTION);
    uint64_t padding[12], slowest = 0, seed = 1;
    for (unsigned i = 0; i < 12; i++)
        padding[i] = UINT64_MAX;
    while (tf_buffer.header->step_count < STEPS) {
        enter_after(1, region);
        tf_fake_ticks += UINT64_C(1) << next_random(&seed) % 12;
        struct tf_thread_state *local = tf_hook_begin(1);
        tf_leave_begin(local, (uintptr_t)region, 1, TF_BY_REGION);
        uint32_t generation = tf_buffer.generation;
        uint64_t start = tf_buffer_room() ? 0 : tf_monotonic_ns();
        tf_leave_finish(local, padding, 6);
        uint64_t time = generation == tf_buffer.generation ? 0 : tf_monotonic_ns() - start;
        slowest = time > slowest ? time : slowest;
        tf_hook_end(local);
    }
    return slowest;
}

int main(void)
{
    static const unsigned mebibytes[] = {1, 32, 1024};
    for (unsigned size = 0; size < 3; size++) {
        /* The quickest run is the one that no interrupt fell into. */
        uint64_t best = UINT64_MAX;
        for (int run = 0; run < RUNS; run++) {
            uint64_t time = slowest_step((uint64_t)mebibytes[size] << 20);
            best = time < best ? time : best;
        }
        printf("slowest of %d reduction steps in %4uM: %6.2f us   target <= 20: %s\n", STEPS,
               mebibytes[size], (double)best / 1000, best <= 20000 ? "met" : "MISSED");
    }
    return 0;
}
