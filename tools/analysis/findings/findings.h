/* What is worth saying about a run, as data for a printer to format.
 *
 * A finding has to stand out from what a busy machine does to a steady program. So time that a rank
 * spent waiting for a CPU is taken off, and what is left must be large. Whatever goes on for
 * TF_LASTING_NS is no passing noise and costs real time: then less is enough. */
#ifndef TF_FINDINGS_FINDINGS_H
#define TF_FINDINGS_FINDINGS_H

#include "common/text.h"
#include "read/profile/profile.h"

#define TF_LASTING_NS 30e9
/* A loss of less is never a finding. */
#define TF_NOTICEABLE_NS 50e6

/* In the order in which they are shown: causes before their effects. */
enum tf_finding_kind {
    TF_FINDING_SLOWDOWN,
    TF_FINDING_STALL,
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
    uint32_t function;        /* the one to change, or TF_NONE */
    uint32_t waits_in;        /* the call in which others wait for it, or TF_NONE */
    uint32_t thread;          /* of the first rank, or TF_NONE if it is about no single one */
    TF_ARRAY(uint32_t) ranks; /* where it was found, the worst first; none if it is about all */
    double from, to;          /* when, in ns */
    double cost;              /* about how many ns were lost; 0 for memory */
    char *headline, *detail;  /* a sentence or two each, on one line */
    const char *advice;       /* what to do about it, or "" */
};

/* Something that the trace does not have, and how to get it ("" if there is no way). */
struct tf_gap {
    char *lack, *advice;
};

struct tf_findings {
    TF_ARRAY(struct tf_finding) findings;
    TF_ARRAY(struct tf_gap) gaps;
};

/* Adds a finding about all the time that the profile holds, for the caller to fill in. */
struct tf_finding *tf_add_finding(struct tf_findings *found, const struct tf_profile *profile,
                                  enum tf_finding_kind kind);
/* Takes over `lack`, and copies `advice`. */
void tf_add_gap(struct tf_findings *found, char *lack, const char *advice);
void tf_findings_free(struct tf_findings *found);

/* "imbalance": the word for scripts, which several kinds may share. */
const char *tf_finding_kind_name(enum tf_finding_kind kind);

/* "rank 3 on node17" */
struct tf_phrase tf_rank_phrase(const struct tf_profile *profile, uint32_t rank);

/* Sets how findings name the functions: whole, or shortened to fit a line. */
void tf_label_functions(struct tf_profile *profile, bool whole);
const char *tf_function_label(const struct tf_profile *profile, uint32_t function);

#endif
