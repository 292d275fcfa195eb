/* What findings make of the call paths that spend time in files or keep memory. */
#ifndef TF_FINDINGS_SITES_H
#define TF_FINDINGS_SITES_H

#include "analysis/findings/findings.h"

/* Whether it is the user's to change: no call of MPI or OpenMP, and no template of the system's. */
bool tf_is_users_function(const struct tf_profile *profile, uint32_t function);

/* The innermost such function of a site, or TF_NONE. */
uint32_t tf_owner_of_site(const struct tf_profile *profile, const struct tf_profile_site *site);

/* Adds "main > step > record > MPI_Comm_dup" to the finding's `listing`, if there are two or more.
 */
void tf_list_site(struct tf_finding *finding, const struct tf_profile *profile,
                  const struct tf_profile_site *site);

/* How much sooner the job ends if each rank's `busy` time is less by its `loss`. Both are by rank.
 */
double tf_gain_of(const struct tf_profile *profile, const double *busy, const double *losses);

/* Sets the finding's `ranks` to those whose amount is above 0 and at least `share` of the largest,
 * the largest first. */
void tf_rank_by(struct tf_finding *finding, const struct tf_profile *profile, const double *amounts,
                double share);

#endif
