/* Estimates the calls and the time that one throttled function had. Arithmetic only.
 *
 * Its calls are counted in windows (schedule.h). Those of the gaps come from two ratio estimators,
 * weighted by how well each has fitted. One takes the calls per CPU time of all threads, from the
 * few windows nearby, and suits steady work. The other takes them per CPU time in which samples
 * found the function, from all windows, and suits bursts.
 *
 * Its time is that of the samples, scaled up for the calls of threads that were not sampled. */
#ifndef TF_MONITOR_ESTIMATES_ESTIMATOR_H
#define TF_MONITOR_ESTIMATES_ESTIMATOR_H

#include <stdbool.h>

/* What one function did in some time, on all threads. Times are nanoseconds. */
struct tf_activity_seen {
    double calls;         /* 0 in a gap */
    double sampled_calls; /* those of them on threads that were being sampled */
    double seen_ns;       /* CPU time whose nearest samples found it running as usual */
    double cpu_ns;        /* of the whole program */
    double waited_ns;     /* in the run queue, likewise */
    double sampled_cpu_ns;
    double unfinished_ns; /* of that: periods that were cut short, and so gave no sample */
    double all_calls;     /* of all counted functions */
    double guess;         /* its calls, going by the latest probes */
};

/* Weighted sums over the windows, with y the calls and x the predictor. The variance comes from the
 * differences between successive windows, so that a change of phase does not look like noise. */
struct tf_ratio {
    double x, last_x, xx, xy;
};

struct tf_estimator {
    struct tf_activity_seen window; /* the one that is open */
    struct tf_activity_seen gaps;   /* all of them */
    double gap_ns, sampled_gap_ns;  /* the CPU time of the latest */
    double counted;                 /* in the windows that have ended */
    double y, last_y, yy;
    struct tf_ratio by_cpu, by_samples;
    double y_bias;                /* how far the cost of counting may have moved y */
    double windows, busy_windows; /* with a weight; and with calls too */
    double seen_windows;          /* with a weight and a sighting */
    struct tf_block {
        double y, x, gaps_ns;
        unsigned windows;
    } block, last_block;                   /* a few windows, and the gaps before them */
    double by_blocks;                      /* the calls in the gaps of the blocks before those */
    double all_weighted, sampled_weighted; /* calls, for the share that was sampled */
    double cpu_ns, waited_ns, sampled_cpu_ns, unfinished_ns;

    /* The caller adds to these. */
    struct tf_sampled_time {
        double ns, own_ns; /* inclusive and exclusive */
        double variance;
    } running, blocked;
    double unsure_ns;    /* time near its samples that they could not place */
    double unsure_calls; /* counted, and it is not known whether at the level off */
};

void tf_estimator_add(struct tf_estimator *estimator, const struct tf_activity_seen *activity,
                      bool in_window);

/* `weight` is how many times its length the window stands for beside itself. `counter_ns` is what a
 * counter adds to a call that hides nothing of it. */
void tf_estimator_end_window(struct tf_estimator *estimator, double weight, double counter_ns);

/* Errors are two standard errors, plus a bound on the bias. */
struct tf_estimate {
    double calls, calls_error;
    double ns, error_ns;
    double own_ns, sampled_ns; /* parts of `ns` */
};

/* What stands in where samples tell too little. */
struct tf_prior {
    double mean_ns, own_share; /* of a call, by the probes */
    double period_ns;          /* of the samples */
    bool may_be_inlined;       /* or be hidden otherwise: samples would then not find it */
};

struct tf_estimate tf_estimator_result(const struct tf_estimator *estimator, struct tf_prior prior);

/* The library does not link libm. */
double tf_square_root(double value);

#endif
