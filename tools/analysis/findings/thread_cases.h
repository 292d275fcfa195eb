/* What the timeline adds to a finding about threads. Each of these reads one rank's events again,
 * so a healthy run pays nothing. */
#ifndef TF_FINDINGS_THREAD_CASES_H
#define TF_FINDINGS_THREAD_CASES_H

#include "analysis/findings/excess.h"
#include "analysis/findings/findings.h"
#include "read/archive/archive.h"

/* Sets `cause` to a long call of `function` on the finding's first rank, and `wait` to the call of
 * `waits_in`, or the stretch of it, in which another thread waits for that. */
void tf_find_thread_case(struct tf_finding *finding, uint32_t function, struct tf_archive *archive,
                         const struct tf_profile *profile);

/* Takes the stretches between two barriers of a parallel region that end with the main thread
 * waiting. Adds what each other thread did in them, on average, less what the main thread did.
 * Returns how long the main thread waited there. */
double tf_excess_add_phases(struct tf_excess *excess, struct tf_archive *archive, uint32_t rank,
                            uint32_t region, uint32_t threads);

#endif
