/* What is worth saying about a run, as data for a printer to format.
 *
 * A finding has to stand out from what a busy machine does to a steady program. So time that a rank
 * spent waiting for a CPU is taken off, and what is left must be large. Whatever goes on for
 * TF_LASTING_NS is no passing noise and costs real time: then less is enough. */
#ifndef TF_FINDINGS_FINDINGS_H
#define TF_FINDINGS_FINDINGS_H

#include "analysis/waits/waiting.h"
#include "common/text.h"
#include "read/profile/profile.h"

#define TF_LASTING_NS 30e9
/* A loss of less is never a finding. */
#define TF_NOTICEABLE_NS 50e6
/* A run that loses more of its time is not called healthy. */
#define TF_HEALTHY_LOSS 0.1

/* X(identifier, the word for scripts). The first three say how the job ended, and are shown first.
 * All others go by their cost. */
#define TF_FINDING_KINDS(X)                                                                        \
    X(CRASH, "crash")                                                                              \
    X(DEADLOCK, "deadlock")                                                                        \
    X(HANG, "hang")                                                                                \
    X(SLOWDOWN, "slowdown")                                                                        \
    X(SPIKES, "spikes")                                                                            \
    X(STALL, "stall")                                                                              \
    X(LOCK, "lock")                                                                                \
    X(IO, "io")                                                                                    \
    X(PLACEMENT, "placement")                                                                      \
    X(BUSY_MACHINE, "busy-machine")                                                                \
    X(IMBALANCE, "imbalance")                                                                      \
    X(SERIALISATION, "serialisation")                                                              \
    X(LATE_SENDER, "late-sender")                                                                  \
    X(LATE_RECEIVER, "late-receiver")                                                              \
    X(TRANSFER, "transfer")                                                                        \
    X(MEMORY, "memory")                                                                            \
    X(UNEXPLAINED, "unexplained")

#define TF_ENUMERATOR(id, name) TF_FINDING_##id,
enum tf_finding_kind { TF_FINDING_KINDS(TF_ENUMERATOR) };
#undef TF_ENUMERATOR

/* A stretch of one thread's timeline, in ns. There is none if `to` is 0. */
struct tf_spot {
    uint32_t rank, thread;
    double from, to;
};

struct tf_finding {
    enum tf_finding_kind kind;
    uint32_t function;        /* the one to change, or TF_NONE */
    uint32_t waits_in;        /* the call in which others wait for it, or TF_NONE */
    uint32_t thread;          /* of the first rank, or TF_NONE if it is about no single one */
    TF_ARRAY(uint32_t) ranks; /* where it was found, the worst first; none if it is about all */
    double from, to;          /* when, in ns */
    double cost;              /* about how much sooner the job would end without it, in ns */
    bool is_within_ranks;     /* it is about how their threads work together */
    /* One case of it that the timeline has, and a wait that this caused. Either may be none. */
    struct tf_spot cause, wait;
    /* The finding owns these texts. Each is one line, and all but the first two may be null. */
    char *headline, *detail;
    char *evidence; /* what the figures rest on */
    char *advice;   /* what to try */
    char *file;     /* with `line`: the place to change, if it is not where `function` begins */
    uint32_t line;
    TF_ARRAY(char *) listing; /* lines to show as they are, such as a stack */
};

static inline bool tf_is_ending(const struct tf_finding *finding)
{
    return finding->kind <= TF_FINDING_HANG;
}

static inline bool tf_is_stuck(const struct tf_finding *finding)
{
    return finding->kind == TF_FINDING_HANG || finding->kind == TF_FINDING_DEADLOCK;
}

/* Something that the trace does not have, and how to get it ("" if there is no way). */
struct tf_gap {
    char *lack, *advice;
};

struct tf_findings {
    TF_ARRAY(struct tf_finding) findings;
    TF_ARRAY(struct tf_gap) gaps;
    struct tf_waiting waiting;
};

/* Adds a finding about all the time that the profile holds, for the caller to fill in. */
struct tf_finding *tf_add_finding(struct tf_findings *found, const struct tf_profile *profile,
                                  enum tf_finding_kind kind);
/* Takes over `lack`, and copies `advice`. */
void tf_add_gap(struct tf_findings *found, char *lack, const char *advice);
void tf_findings_free(struct tf_findings *found);

void tf_finding_free(struct tf_finding *finding);

/* For a run without findings: whether it has lost much, but is too short to say why. */
bool tf_is_too_short(const struct tf_findings *found);

const char *tf_finding_kind_name(enum tf_finding_kind kind);

/* The place to change. `file` is "" and `line` 0 if they are unknown. */
struct tf_source_place {
    const char *file;
    uint32_t line;
};

struct tf_source_place tf_place_of(const struct tf_profile *profile,
                                   const struct tf_finding *finding);
/* "Change relax at heat.c:41, to gain about 2.10 s (23 % of the run).", or as much of that as is
 * known, or "". To be freed. */
char *tf_describe_change(const struct tf_profile *profile, const struct tf_finding *finding);

/* "rank 3 on node17" */
struct tf_phrase tf_rank_phrase(const struct tf_profile *profile, uint32_t rank);

/* Sets how findings name the functions: whole, or shortened to fit a line. */
void tf_label_functions(struct tf_profile *profile, bool whole);
const char *tf_function_label(const struct tf_profile *profile, uint32_t function);

#endif
