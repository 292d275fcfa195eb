/* The windows of a run, the stretches from which nothing was dropped, as they are offered to the
 * user. */
#ifndef TF_ANALYSIS_WINDOWS_H
#define TF_ANALYSIS_WINDOWS_H

#include "common/text.h"
#include "read/profile/profile.h"

/* The slow ones, the slowest first. Then the typical ones, in an order in which any first few lie
 * evenly over the run; those without steps, such as the start-up, come last. Free `at`. */
tf_window_list tf_windows_by_interest(const struct tf_profile *profile);

/* The ranks that the profile holds. */
uint64_t tf_ranks_present(const struct tf_profile *profile);
/* Whether some ranks of the run did not keep it. */
bool tf_window_lacks_ranks(const struct tf_profile *profile,
                           const struct tf_summary_window *window);

/* "a slow step of 12.3 ms, 4.1x the usual 3.00 ms", "12 typical steps in 36.0 ms" */
struct tf_phrase tf_describe_window(const struct tf_summary_window *window);
/* "3 slow and 64 typical, 2.1 % of the run" */
struct tf_phrase tf_describe_windows(const struct tf_profile *profile);

#endif
