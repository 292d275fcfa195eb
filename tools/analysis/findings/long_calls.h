/* Finds the calls of each thread that are long for their function, or that are long and seldom.
 *
 * Every reduction by duration keeps long calls. Where functions are known from samples alone, the
 * stretch between two recorded events stands in for a call of each function that fills it. That is
 * known only where the timeline is complete, so the other stretches are estimated from the tree. */
#ifndef TF_FINDINGS_LONG_CALLS_H
#define TF_FINDINGS_LONG_CALLS_H

#include "read/archive/event.h"
#include "read/profile/profile.h"

#define TF_MOST_LONG_CALLS 64U

struct tf_long_call {
    double from, to;
    double time; /* without the waits for other ranks and threads in it */
    uint32_t function;
};

/* The longest TF_MOST_LONG_CALLS, in no order. */
typedef TF_ARRAY(struct tf_long_call) tf_longest_calls;

/* Those of one function on one thread. */
struct tf_long_calls {
    uint32_t function, rank;
    const struct tf_profile_thread *thread;
    bool are_outliers; /* its other calls are short; else it has hardly any */
    double count;
    double time;      /* by which they are longer than usual */
    double seen_time; /* the part of that which the timeline has */
    double usual;     /* one of its other calls; if it is sampled, another stretch of the thread */
    double all_calls, all_time; /* of the function on the thread */
    tf_longest_calls longest;
};

struct tf_long_call_list {
    TF_ARRAY(struct tf_long_calls) all;
    tf_longest_calls *waits; /* by rank: those of its main thread */
};

struct tf_long_call_search *tf_long_calls_start(const struct tf_archive *archive,
                                                const struct tf_profile *profile);
/* Takes each Enter and Leave. */
void tf_long_calls_add(struct tf_long_call_search *search, const struct tf_event *event);
/* Frees the search. */
struct tf_long_call_list tf_long_calls_finish(struct tf_long_call_search *search);
void tf_long_call_list_free(struct tf_long_call_list *list, const struct tf_profile *profile);

#endif
