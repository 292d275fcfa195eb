/* A metric of whole processes, as Score-P defines one: an abstract class, and an instance of it for
 * each rank, which the rank's first thread records. */
#ifndef TF_FLUSH_OTF2_PROCESS_METRIC_H
#define TF_FLUSH_OTF2_PROCESS_METRIC_H

#include "flush/otf2/definitions.h"

/* The first id of `count` metrics, each of which is followed by its instances. */
static inline OTF2_MetricRef tf_reserve_process_metrics(struct tf_flush *flush, uint32_t count)
{
    return tf_reserve_ids(flush, TF_ID_METRIC, count * (1 + flush->tree.ranks));
}

/* What this rank's events refer to for metric number `index`. */
static inline OTF2_MetricRef tf_process_metric(const struct tf_flush *flush, OTF2_MetricRef first,
                                               uint32_t index)
{
    return first + index * (1 + flush->tree.ranks) + 1 + flush->tree.rank;
}

static inline void tf_define_process_metric(struct tf_flush *flush, OTF2_MetricRef first,
                                            uint32_t index, uint8_t member_count,
                                            const OTF2_MetricMemberRef *members)
{
    OTF2_MetricRef id = first + index * (1 + flush->tree.ranks);
    TF_DEFINE(flush, MetricClass, id, member_count, members, OTF2_METRIC_ASYNCHRONOUS,
              OTF2_RECORDER_KIND_ABSTRACT);
    for (uint32_t rank = 0; rank < flush->tree.ranks; rank++)
        TF_DEFINE(flush, MetricInstance, id + 1 + rank, id, (OTF2_LocationRef)rank,
                  OTF2_SCOPE_LOCATION_GROUP, (uint64_t)rank);
}

#endif
