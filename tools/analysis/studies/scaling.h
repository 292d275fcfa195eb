/* How a program scales over runs of different sizes: speed-up, POP's factors, and the functions
 * that fall behind. The smallest size is the reference. docs/analysis.md has the formulas. */
#ifndef TF_STUDIES_SCALING_H
#define TF_STUDIES_SCALING_H

#include "analysis/efficiency.h"
#include "analysis/studies/runs.h"

struct tf_study_run {
    const char *path;
    struct tf_profile *profile;
};

/* One combination of ranks and threads. Of several such runs, the median stands for all. */
struct tf_scaling_size {
    struct tf_study_run run;
    uint64_t ranks, cpus, repeats;
    double time, fastest, slowest; /* rated: of that run, and the range of all */
    double run_queue_share;        /* the mean of the ranks */
    double speed_up, efficiency;
    double computation_scalability, global_efficiency;
    struct tf_efficiency pop;
};

struct tf_scaling_function {
    const struct tf_function_row *row; /* with a time for each size */
    double cost;                       /* at the largest size: its time beyond the ideal */
    size_t stops;                      /* the size from which on it falls behind */
};

struct tf_scaling {
    bool weak;
    TF_ARRAY(struct tf_scaling_size) sizes;         /* by CPUs, then by ranks */
    TF_ARRAY(struct tf_scaling_function) functions; /* that stop scaling, by falling cost */
    TF_ARRAY(char *) notes;                         /* reasons to doubt the figures */
    tf_function_rows rows;
};

/* False after saying why the runs make no study. The study points into `runs`' profiles. */
bool tf_study_scaling(struct tf_scaling *study, const struct tf_study_run *runs, size_t count,
                      bool weak);
void tf_scaling_free(struct tf_scaling *study);

/* What takes `reference` ns at the smallest size would ideally take at `size`. */
double tf_ideal_time(const struct tf_scaling *study, size_t size, double reference);

#endif
