/* Groups the ranks of a dead job by how and where they ended, so that hundreds take a few lines. */
#ifndef TF_FINDINGS_FATES_H
#define TF_FINDINGS_FATES_H

#include "analysis/findings/findings.h"

struct tf_fate {
    const struct tf_profile_ending *ending; /* of the lowest rank */
    TF_ARRAY(uint32_t) ranks;               /* rising */
    char *place;
};

typedef TF_ARRAY(struct tf_fate) tf_fate_list;

/* That of the thread that failed. For any other rank it is the first thread's, since a launcher's
 * signal may have struck any. */
const tf_frame_list *tf_last_stack(const struct tf_profile_rank *rank);

/* Those that failed come first, and then the largest. Unless `first` is TF_NONE, the group of that
 * rank goes to `own` instead, without its place; free its ranks. */
tf_fate_list tf_group_by_fate(const struct tf_profile *profile, uint32_t first,
                              struct tf_fate *own);
void tf_fates_free(tf_fate_list *groups);

/* How most of those ended that did not fail, and how many they are; or null. */
const struct tf_profile_ending *tf_usual_fate(const tf_fate_list *groups, size_t *count);

/* Adds them to the finding's `listing`. It does not repeat the `usual` ending, which may be null.
 */
void tf_list_fates(struct tf_finding *finding, const tf_fate_list *groups,
                   const struct tf_profile_ending *usual, const char *title);

#endif
