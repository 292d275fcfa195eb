/* Looks at each of the program's threads: what it has counted since the last look, and where it has
 * been. The thread is not signalled or stopped for that.
 *
 * Its time on the CPU is placed by samples (stacks/ring.h), each with its share of the run-queue
 * wait, which a recorded call includes too. Its time off the CPU is known from its clocks, and is
 * placed where looks find it blocked (stacks/blocked.h). */
#ifndef TF_MONITOR_ESTIMATES_LOOK_H
#define TF_MONITOR_ESTIMATES_LOOK_H

#include <stdbool.h>

#define TF_MAX_SAMPLED_THREADS 64U

/* Of the time since the last look. Times are nanoseconds. */
struct tf_look_request {
    bool counted;           /* all the time */
    double unpatched_share; /* the rest of the time, selected calls had all functions patched */
    double period_ns;       /* of the samples from now on, or 0 for none */
    double sample_cost_ns;
    double
        most_switching; /* the share of a thread's time that its ring may cost when it switches */
};

struct tf_look_result {
    double cpu_ns, sampled_cpu_ns, calls;             /* on all threads */
    double most_cpu_ns, most_calls, most_sampling_ns; /* on one thread */
    double youngest_stall_ns; /* how long it has lasted, or 0 if there is none */
    double unfinished_ns;     /* see struct tf_activity_seen */
    double waited_ns;
    unsigned rings, samples, most_samples;
    bool needs_counting; /* for a stall */
    bool has_suspect;
};

/* Adds to the `interval` and the `estimator` of the tracked functions. */
struct tf_look_result tf_look_at_threads(const struct tf_look_request *request);

/* Ends the sampling. The next look only takes its bearings. */
void tf_look_stop(void);

#endif
