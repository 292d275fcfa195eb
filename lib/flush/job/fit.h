/* Settles what is written: one resolution for all ranks, and no more than TRACEFIT_TRACE_SIZE.
 *
 * Each rank gets a share of that size and widens its cut as the recorder would have. Windows then
 * take what is left, by their priority, and the fading band the rest. All that goes by estimates,
 * so a size that the user gave is checked afterwards, and the flush starts over if it was missed.
 */
#ifndef TF_FLUSH_JOB_FIT_H
#define TF_FLUSH_JOB_FIT_H

#include "flush/state/state.h"

/* Collective. tf_flush.job is known but for its resolution. Sets that, and the selection. */
void tf_fit(struct tf_flush *flush);

/* Collective, once the archive is closed. It may set tf_flush.fit.retries. */
void tf_fit_check(struct tf_flush *flush);

#endif
