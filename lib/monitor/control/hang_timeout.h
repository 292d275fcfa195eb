/* TRACEFIT_HANG_TIMEOUT: has the job diagnosed when this process has been stuck for that long.
 *
 * The ranks have only the output directory in common. The one that makes the directory of the next
 * snapshot starts the tool, which asks the others for their images, and so all learn its number.
 * While that directory stands, it speaks for every rank that has been stuck since before it. The
 * tool removes it if the job as a whole makes progress. The next try then comes later, and later
 * each time, as a rank may just have nothing to do. */
#ifndef TF_MONITOR_CONTROL_HANG_TIMEOUT_H
#define TF_MONITOR_CONTROL_HANG_TIMEOUT_H

void tf_hang_timeout_start(void);

/* For the monitor thread, after each look and each request for a snapshot. */
void tf_hang_timeout_check(void);

#endif
