#include "reduce/census.h"

#define RARE 7U /* a band with fewer than one of so many bins */

static struct census {
    uint64_t total;
    uint64_t bins[TF_BANDS], outer_bins[TF_BANDS];
} self;

void tf_census_init(void)
{
    TF_STORE(self.total, 0);
    for (unsigned band = 0; band < TF_BANDS; band++) {
        TF_STORE(self.bins[band], 0);
        TF_STORE(self.outer_bins[band], 0);
    }
}

void tf_census_count(unsigned partition, unsigned depth)
{
    if (!tf_buffer.holds || partition < TF_FIRST_CALL_PARTITION)
        return;
    self.total++;
    self.bins[partition % TF_BANDS]++;
    self.outer_bins[partition % TF_BANDS] += depth < TF_OUTER_DEPTHS;
}

uint64_t tf_census_from(unsigned band)
{
    uint64_t raised = 0, bins = 0;
    for (unsigned lower = 0; lower < band; lower++)
        raised = raised / 4 + self.outer_bins[lower] / 2;
    for (; band < TF_BANDS; band++)
        bins += self.bins[band];
    return bins + raised;
}

uint64_t tf_census_fold(unsigned partition)
{
    const struct tf_cut *cut = &tf_buffer.header->cut;
    unsigned row = partition / TF_BANDS;
    uint64_t own = UINT64_C(1) << partition % TF_BANDS, bands = 0;
    if (!tf_buffer.holds || tf_buffer_is_open(partition))
        return own;
    if (row < TF_STREAM_N)
        return (UINT64_C(1) << cut->stream_band[row]) - 1;
    /* The band below the cut may be fading, and so has to stay by itself. */
    for (unsigned band = 0; band + 1 < cut->band; band++)
        if (band + 2 == cut->band || self.bins[band] * RARE < self.total)
            bands |= UINT64_C(1) << band;
    return bands & own ? bands : own;
}
