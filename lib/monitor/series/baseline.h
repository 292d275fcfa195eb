/* Stores the table of image/baseline.h. */
#ifndef TF_MONITOR_SERIES_BASELINE_H
#define TF_MONITOR_SERIES_BASELINE_H

/* Once, inside MPI_Init when MPI has started, on the thread that called it. */
void tf_baseline_take(void);

#endif
