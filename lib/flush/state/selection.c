#include "flush/state/selection.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/sorted.h"
#include "image/windows.h"

static bool is_fading(const struct tf_selection *selection, const struct tf_bin *bin)
{
    return tf_may_be_fading(&selection->cut, bin->partition) &&
           tf_scramble(bin->base) % TF_WHOLE_SHARE < selection->fading_share;
}

enum tf_bin_part tf_selected_part(const struct tf_selection *selection, struct tf_image *image,
                                  const struct tf_bin *bin)
{
    if (!tf_image_bin_has_records(image, bin))
        return TF_BIN_NONE;
    if (tf_partition_is_open(image->header.axes, &selection->cut, bin->partition))
        return selection->until ? TF_BIN_SOME : TF_BIN_ALL;
    return selection->stretches.size || is_fading(selection, bin) ? TF_BIN_SOME : TF_BIN_NONE;
}

struct tf_sieve tf_sieve_for(const struct tf_selection *selection, const struct tf_image *image,
                             const struct tf_bin *bin, uint64_t last_end)
{
    uint64_t reach = tf_band_reach(bin->partition % TF_BANDS);
    return (struct tf_sieve){
        .selection = selection,
        .is_open = tf_partition_is_open(image->header.axes, &selection->cut, bin->partition),
        .fading_until = is_fading(selection, bin) ? last_end - MIN(last_end, reach) : 0,
        .inside = {1, 0},
        .outside = {1, 0}};
}

static bool holds(struct tf_stretch stretch, uint64_t start, uint64_t end)
{
    return start >= stretch.from && end <= stretch.to;
}

static bool overlaps(struct tf_sieve *sieve, uint64_t start, uint64_t end)
{
    if (holds(sieve->inside, start, end))
        return true;
    if (holds(sieve->outside, start, end))
        return false;
    const struct tf_bytes *stretches = &sieve->selection->stretches;
    const struct tf_stretch *all = (const struct tf_stretch *)stretches->data;
    size_t index = tf_stretch_at(stretches, start);
    bool has_next = index < stretches->size / sizeof *all;
    if (has_next && all[index].from <= end) {
        sieve->inside = all[index];
        return true;
    }
    sieve->outside = (struct tf_stretch){index ? all[index - 1].to + 1 : 0,
                                         has_next ? all[index].from - 1 : UINT64_MAX};
    return false;
}

bool tf_sieve_passes(struct tf_sieve *sieve, uint64_t start, uint64_t end, bool is_call)
{
    uint64_t until = sieve->selection->until;
    if (until && (is_call ? start : end) > until)
        return false;
    if (sieve->is_open)
        return true;
    return is_call ? start < sieve->fading_until || overlaps(sieve, start, end)
                   : overlaps(sieve, start, start) && overlaps(sieve, end, end);
}

static int by_start(const void *a, const void *b)
{
    return tf_compare(((const struct tf_stretch *)a)->from, ((const struct tf_stretch *)b)->from);
}

void tf_stretches_unite(struct tf_bytes *stretches)
{
    struct tf_stretch *all = (struct tf_stretch *)stretches->data;
    size_t count = stretches->size / sizeof *all, last = 0;
    if (!count)
        return;
    qsort(all, count, sizeof *all, by_start);
    for (size_t i = 1; i < count; i++) {
        if (all[i].from <= all[last].to || all[i].from - all[last].to == 1)
            all[last].to = MAX(all[last].to, all[i].to);
        else
            all[++last] = all[i];
    }
    stretches->size = (last + 1) * sizeof *all;
}

size_t tf_stretch_at(const struct tf_bytes *stretches, uint64_t time)
{
    const struct tf_stretch *all = (const struct tf_stretch *)stretches->data;
    size_t low = 0;
    for (size_t high = stretches->size / sizeof *all; low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].to < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
