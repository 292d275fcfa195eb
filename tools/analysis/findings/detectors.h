/* The searches behind tf_find, one to a file, and what they share. */
#ifndef TF_FINDINGS_DETECTORS_H
#define TF_FINDINGS_DETECTORS_H

#include "analysis/findings/findings.h"
#include "read/archive/events.h"

void tf_find_changes(struct tf_findings *found, const struct tf_profile *profile);
void tf_find_imbalance(struct tf_findings *found, const struct tf_profile *profile);
void tf_find_gaps(struct tf_findings *found, const struct tf_profile *profile);

/* These two take the events of the timeline, and are freed by their last call. */
struct tf_waits *tf_waits_new(struct tf_archive *archive);
void tf_waits_add(struct tf_waits *waits, const struct tf_event *event);
void tf_waits_end_location(struct tf_waits *waits);
void tf_find_waits(struct tf_findings *found, const struct tf_profile *profile,
                   struct tf_waits *waits);

struct tf_growth *tf_growth_new(const struct tf_archive *archive);
void tf_growth_add(struct tf_growth *growth, const struct tf_event *event);
void tf_find_growth(struct tf_findings *found, const struct tf_profile *profile,
                    struct tf_growth *growth);

/* Adds a finding about the whole run, for the caller to fill in. */
struct tf_finding *tf_add_finding(struct tf_findings *found, const struct tf_profile *profile,
                                  enum tf_finding_kind kind);

/* "rank 3 on node17" */
struct tf_phrase tf_rank_phrase(const struct tf_profile *profile, uint32_t rank);
struct tf_phrase tf_function_phrase(const struct tf_profile *profile, uint32_t function);
/* The share of its time in which a rank's main thread waited for a CPU. */
double tf_starved_share(const struct tf_profile_rank *rank);

#endif
