#include "read/archive/recount.h"

#include "read/archive/events.h"

struct survey {
    uint64_t first, last;
};

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct survey *survey = self;
    survey->first = event->time < survey->first ? event->time : survey->first;
    survey->last = event->time > survey->last ? event->time : survey->last;
    return NULL;
}

void tf_survey(struct tf_archive *archive)
{
    struct tf_faults faults = archive->faults;
    struct survey survey = {.first = archive->has_clock ? archive->start : UINT64_MAX,
                            .last = archive->start + archive->length};
    archive->faults.listed = 0;
    tf_events_read(archive, "counting", &(struct tf_visitor){.self = &survey, .event = on_event});
    archive->faults = faults;

    archive->events = 0;
    for (uint32_t i = 0; i < archive->locations.count; i++) {
        tf_check_event_count(archive, i);
        archive->events += archive->locations.at[i].events;
    }
    if (survey.first > survey.last || survey.last - survey.first == archive->length)
        return;
    if (archive->has_clock)
        TF_FAULT(
            &archive->faults, RANGE, "events lie outside the trace's range, by %s",
            tf_time((double)tf_archive_ns(archive, survey.last - survey.first - archive->length))
                .text);
    if (archive->has_clock && archive->realtime != OTF2_UNDEFINED_TIMESTAMP)
        archive->realtime -= tf_archive_ns(archive, archive->start - survey.first);
    archive->start = survey.first;
    archive->length = survey.last - survey.first;
}
