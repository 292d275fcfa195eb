/* What the flags of `tracefit report` ask for, beyond what it always has. */
#ifndef TF_REPORT_SECTIONS_H
#define TF_REPORT_SECTIONS_H

#include <stdbool.h>

struct tf_report_sections {
    bool all;       /* more than fits on one screen, and whole names */
    bool paths;     /* the call tree, with efficiencies */
    bool intervals; /* the efficiencies over time */
    bool waits;     /* the lost time of each rank, its causes, and the critical path */
    bool lines;     /* hot lines and loops */
    bool by_library;
    bool by_rank; /* each function's least, mean and most over the ranks */
};

#endif
