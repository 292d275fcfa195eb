#include "read/archive/event.h"

double tf_event_value(const struct tf_archive *archive, const struct tf_event *event,
                      uint32_t member)
{
    uint32_t index = archive->metric_members.at[archive->metrics.at[event->ref].first + member];
    OTF2_MetricValue value = event->values[member];
    double number = event->types[member] == OTF2_TYPE_DOUBLE  ? value.floating_point
                    : event->types[member] == OTF2_TYPE_INT64 ? (double)value.signed_int
                                                              : (double)value.unsigned_int;
    return index == TF_NONE ? number : number * archive->members.at[index].scale;
}
