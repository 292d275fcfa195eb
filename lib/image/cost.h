/* TF_SECTION_COST. Hooks write to it, so this header has no floating point: GCC 8 refuses that in
 * their code even if it is unused. */
#ifndef TF_IMAGE_COST_H
#define TF_IMAGE_COST_H

#include <stdint.h>

/* What the profile's counts do not tell. Times are summed over all threads. Version 2 has none. */
struct tf_cost_table {
    uint64_t set_up_ns;   /* start-up, and patching the modules that came later */
    uint64_t timed_ns;    /* samples, and the beginning and end of threads */
    uint64_t cut_calls;   /* that a fiber switch, an exception or a jump has ended */
    uint64_t idle_polls;  /* that followed one another so closely that the thread only waited */
    uint64_t cpu_ns;      /* of the process, since start-up */
    uint64_t stop_cpu_ns; /* the CPU clock of the thread that flushes, when recording ended; or 0 */

    /* The CPU time during which a thread was watched (monitor/cost/watch.h), and what its hooks
     * cost meanwhile: going by the counts, and going by the watch. */
    uint64_t watched_ns, counted_ns, measured_ns;

    uint32_t cpus;      /* that the process might run on at its start */
    uint32_t has_muted; /* calls of -finstrument-functions have gone uncounted */
};

#endif
