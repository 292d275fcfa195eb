/* Estimates from a thinned stream: for how many records each one in the timeline stands.
 *
 * A window has all records, and the rest of the run one in so many. Beside a window the rate is not
 * known, since a rank's detail may reach a step beyond its edges; nor is it in a typical window
 * that only some ranks kept. Records there count for nothing, and the others make up for that time.
 * Those of a slow window are not typical, and so stand only for themselves. */
#ifndef TF_ANALYSIS_THINNING_H
#define TF_ANALYSIS_THINNING_H

#include "image/vocabulary.h"
#include "read/profile/profile.h"

struct tf_weighted_stretch {
    uint64_t from; /* it ends where the next begins */
    double weight;
};

struct tf_thinning {
    double one_in; /* outside windows; 1 if the stream is complete, or there is no summary */
    TF_ARRAY(struct tf_weighted_stretch) stretches;
};

/* The stream's records lie between `first` and `last`, in ns from the start of the run. */
struct tf_thinning tf_thinning_of(const struct tf_profile *profile, enum tf_stream stream,
                                  uint64_t first, uint64_t last);
void tf_thinning_free(struct tf_thinning *thinning);

double tf_thinning_weight(const struct tf_thinning *thinning, uint64_t time);

#endif
