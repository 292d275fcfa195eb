/* Which of an image's records go into the archive: those of the partitions that the cut leaves
 * open, and of the others those that image/windows.h describes. */
#ifndef TF_FLUSH_STATE_SELECTION_H
#define TF_FLUSH_STATE_SELECTION_H

#include "flush/containers/bytes.h"
#include "image/reader.h"

#define TF_WHOLE_SHARE 256U

/* Both ends are part of it. */
struct tf_stretch {
    uint64_t from, to;
};

struct tf_selection {
    struct tf_cut cut;         /* the image's, or a wider one */
    struct tf_bytes stretches; /* of struct tf_stretch, in ticks: see tf_stretches_unite */
    uint32_t fading_share;     /* of the bins in the band below the cut, up to TF_WHOLE_SHARE */
    uint64_t until;            /* if not 0, nothing begins after this tick */
    uint64_t used_bytes;       /* of the bins, by the records that were written */
};

enum tf_bin_part { TF_BIN_NONE, TF_BIN_SOME, TF_BIN_ALL };
enum tf_bin_part tf_selected_part(const struct tf_selection *selection, struct tf_image *image,
                                  const struct tf_bin *bin);

/* For the records of a bin of which some are selected. */
struct tf_sieve {
    const struct tf_selection *selection;
    bool is_open;
    uint64_t fading_until;             /* calls that start before this are selected */
    struct tf_stretch inside, outside; /* where the last record was */
};

/* `last_end` is the latest end of a call in the bin. */
struct tf_sieve tf_sieve_for(const struct tf_selection *selection, const struct tf_image *image,
                             const struct tf_bin *bin, uint64_t last_end);
bool tf_sieve_passes(struct tf_sieve *sieve, uint64_t start, uint64_t end, bool is_call);

/* Sorts stretches, and joins those that overlap or touch. */
void tf_stretches_unite(struct tf_bytes *stretches);

/* In united ones: the index of the first that ends at `time` or later, or their count. */
size_t tf_stretch_at(const struct tf_bytes *stretches, uint64_t time);

#endif
