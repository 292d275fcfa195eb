#include "read/archive/recount.h"

#include "read/archive/events.h"

struct recount_range {
    uint64_t first, last;
};

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct recount_range *range = self;
    range->first = event->time < range->first ? event->time : range->first;
    range->last = event->time > range->last ? event->time : range->last;
    return NULL;
}

void tf_archive_recount(struct tf_archive *archive)
{
    struct tf_faults faults = archive->faults;
    struct recount_range range = {.first = archive->has_clock ? archive->start : UINT64_MAX,
                                  .last = archive->start + archive->length};
    archive->faults.listener = NULL;
    tf_events_read(archive, "counting", &(struct tf_visitor){.self = &range, .event = on_event});
    archive->faults = faults;

    archive->events = 0;
    for (uint32_t i = 0; i < archive->locations.count; i++) {
        tf_check_event_count(archive, i);
        archive->events += archive->locations.at[i].events;
    }
    if (range.first > range.last || range.last - range.first == archive->length)
        return;
    if (archive->has_clock)
        TF_FAULT(&archive->faults, RANGE, "events lie outside the trace's range, by %s",
                 tf_time((double)tf_archive_ns(archive, range.last - range.first - archive->length))
                     .text);
    if (archive->has_clock && archive->realtime != OTF2_UNDEFINED_TIMESTAMP)
        archive->realtime -= tf_archive_ns(archive, archive->start - range.first);
    archive->start = range.first;
    archive->length = range.last - range.first;
}
