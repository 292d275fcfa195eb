/* What is worth saying about a run, as data. The text report and the HTML page both show it.
 *
 * A finding has to stand out from what a busy machine does to a steady program. So time that a rank
 * spent waiting for a CPU is taken off, and what is left must be large. Whatever goes on for
 * TF_LASTING_NS is no passing noise and costs real time: then less is enough. */
#ifndef TF_FINDINGS_FINDINGS_H
#define TF_FINDINGS_FINDINGS_H

#include "analysis/efficiency.h"

#define TF_LASTING_NS 30e9
/* A loss of less is never a finding. */
#define TF_NOTICEABLE_NS 50e6
#define TF_FINDING_NAME_WIDTH 60

/* In the order in which they are shown: causes before their effects. */
enum tf_finding_kind {
    TF_FINDING_SLOWDOWN,
    TF_FINDING_EFFICIENCY_DROP,
    TF_FINDING_IMBALANCE,
    TF_FINDING_THREAD_IMBALANCE,
    TF_FINDING_SERIAL,
    TF_FINDING_LATE_SENDER,
    TF_FINDING_COLLECTIVE_WAIT,
    TF_FINDING_COMMUNICATION,
    TF_FINDING_MEMORY,
};

struct tf_finding {
    enum tf_finding_kind kind;
    char *headline, *detail; /* a sentence or two each, on one line */
    uint32_t rank, function; /* where to look, or TF_NONE */
    double from, to;         /* when, in ns */
    double loss;             /* about how many ns it cost; 0 for memory */
};

/* Something that the trace does not have, and how to get it ("" if there is no way). */
struct tf_gap {
    char *lack, *remedy;
};

struct tf_findings {
    TF_ARRAY(struct tf_finding) findings;
    TF_ARRAY(struct tf_gap) gaps;
};

/* `path` is what the profile was loaded from; its timeline is read once. False after saying why
 * that failed. */
bool tf_find(struct tf_findings *found, const struct tf_profile *profile, const char *path);
void tf_findings_free(struct tf_findings *found);

#endif
