/* Estimates the calls and the time that one throttled function had. Arithmetic only.
 *
 * Its calls are counted in windows (schedule.h). Those of the gaps come from a ratio estimator:
 * the windows' calls per unit of something that is known for the gaps too. That is the CPU time of
 * all threads, or the time in which samples found the function, whichever has fitted better. The
 * first suits steady work, and the second bursts.
 *
 * Its time is that of the samples, scaled up for the calls of threads that were not sampled. */
#ifndef TF_MONITOR_ESTIMATES_ESTIMATOR_H
#define TF_MONITOR_ESTIMATES_ESTIMATOR_H

#include <stdbool.h>

/* What one function did in some time, on all threads. Times are nanoseconds. */
struct tf_activity_seen {
    double calls;         /* 0 in a gap */
    double sampled_calls; /* those of them on threads that were being sampled */
    double seen_ns;       /* in which samples found it running as usual */
    double cpu_ns;        /* of the whole program */
    double sampled_cpu_ns;
    double all_calls; /* of all counted functions */
    double guess;     /* its calls, going by the latest probes */
};

/* Weighted sums over the windows, with y the calls and x the predictor. The variance comes from the
 * differences between successive windows, so that a change of phase does not look like noise. */
struct tf_ratio {
    double x, last_x, xx, xy;
};

struct tf_estimator {
    struct tf_activity_seen window; /* the one that is open */
    struct tf_activity_seen gaps;   /* all of them */
    double counted;                 /* in the windows that have ended */
    double y, last_y, yy;
    struct tf_ratio by_cpu, by_samples;
    double y_bias;                         /* how far the cost of counting may have moved y */
    double windows, busy_windows;          /* with a weight; and with calls too */
    double seen_in_windows_ns;             /* with a weight */
    double all_weighted, sampled_weighted; /* calls, for the share that was sampled */
    double cpu_ns, sampled_cpu_ns;

    /* The caller adds to these. */
    struct tf_sampled_time {
        double ns, own_ns; /* inclusive and exclusive */
        double variance;
    } running, blocked;
    double unsure_ns; /* CPU time near its samples that no sample could place */
};

/* What counting a call costs. */
struct tf_counter_cost {
    double ns, error_ns;
};

void tf_estimator_add(struct tf_estimator *estimator, const struct tf_activity_seen *activity,
                      bool in_window);

/* `weight` is how many times its length the window stands for beside itself. */
void tf_estimator_end_window(struct tf_estimator *estimator, double weight,
                             struct tf_counter_cost cost);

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
    bool may_be_inlined;       /* samples would then not find it */
};

struct tf_estimate tf_estimator_result(const struct tf_estimator *estimator, struct tf_prior prior);

/* The library does not link libm. */
double tf_square_root(double value);

#endif
