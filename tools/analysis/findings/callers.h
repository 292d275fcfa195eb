/* For whom a function worked in each interval of a rank. The intervals do not say that, so it comes
 * from the timeline. It is found for the system's code in samples, such as a sleep or memcpy, and
 * for *shared* functions, which have much time beneath each of several callers. */
#ifndef TF_FINDINGS_CALLERS_H
#define TF_FINDINGS_CALLERS_H

#include "read/archive/event.h"
#include "read/profile/profile.h"

struct tf_caller_series {
    uint32_t function, caller;
    double *time; /* by interval */
};

/* Those of one rank. Start with zeros. */
struct tf_caller_times {
    struct tf_map indexes;
    TF_ARRAY(struct tf_caller_series) pairs;
};

/* By function, whether it is shared on any thread. To be freed. */
bool *tf_shared_functions(const struct tf_profile *profile);

/* Takes an Enter or Leave of the rank. `since` is the time of the one before it. */
void tf_caller_times_add(struct tf_caller_times *callers, const struct tf_profile *profile,
                         const bool *shared, const struct tf_archive *archive,
                         const struct tf_event *event, uint64_t since);
void tf_caller_times_free(struct tf_caller_times *callers);

#endif
