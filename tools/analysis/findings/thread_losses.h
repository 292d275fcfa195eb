/* The findings about the threads within ranks, and what they have in common. */
#ifndef TF_FINDINGS_THREAD_LOSSES_H
#define TF_FINDINGS_THREAD_LOSSES_H

#include "analysis/findings/findings.h"
#include "analysis/findings/teams.h"
#include "read/archive/archive.h"

struct tf_thread_search {
    const struct tf_profile *profile;
    struct tf_archive *archive;
    struct tf_findings *found;
    double elapsed, least_gain;
    double *busy;        /* by rank: its time outside MPI */
    double *losses;      /* by rank: the wall time that it loses to the cause at hand */
    tf_team_times teams; /* by region, and then by rank */
};

struct tf_thread_search tf_thread_search_start(struct tf_findings *found,
                                               const struct tf_profile *profile,
                                               struct tf_archive *archive);
void tf_thread_search_end(struct tf_thread_search *search);

/* The teams of one region on all ranks. */
struct tf_region_teams {
    const struct tf_team_time *at;
    size_t count;
};

/* Start with zeros. False after the last. It clears `losses`. */
bool tf_next_region(struct tf_thread_search *search, struct tf_region_teams *teams);

void tf_clear_losses(struct tf_thread_search *search);
/* How much sooner the job would end without `losses`. */
double tf_gain_without_losses(const struct tf_thread_search *search);
/* The team of the rank that loses most. */
const struct tf_team_time *tf_worst_team(const struct tf_thread_search *search,
                                         struct tf_region_teams teams);

/* Adds a finding on the ranks with much of `losses`, with a case from the timeline. For the body
 * of a parallel region it names the function that this is written in. */
struct tf_finding *tf_add_thread_finding(struct tf_thread_search *search, enum tf_finding_kind kind,
                                         uint32_t function, uint32_t waits_in, double gain);

/* "rank 3 on node4", "all 8 ranks", "rank 3 on node4 and 2 more" */
struct tf_phrase tf_thread_finding_ranks(const struct tf_profile *profile,
                                         const struct tf_finding *finding);

#endif
