/* What was done to keep within the budgets, in words. */
#ifndef TF_ANALYSIS_REDUCTIONS_H
#define TF_ANALYSIS_REDUCTIONS_H

#include "common/text.h"
#include "read/summary/summary.h"

/* What the timeline lacks for want of room on the disk, or else in the buffer, as a list to be
 * freed: "the class user, calls under 2.00 us". Null if that is nothing. */
char *tf_list_dropped(const struct tf_summary *summary, bool for_disk);

/* One step: "3 ranks dropped calls shorter than 2.00 us". */
struct tf_phrase tf_describe_reduction(const struct tf_summary_reduction *reduction);
struct tf_phrase tf_describe_throttling(const struct tf_summary_throttled *throttled);

#endif
