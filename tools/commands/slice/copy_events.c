#include <stdlib.h>

#include "commands/slice/copy.h"
#include "read/archive/events.h"
#include "read/archive/otf2_errors.h"

enum slice_phase { BEFORE, INSIDE, AFTER };

struct event_pass {
    struct tf_copy *copy;
    const struct tf_plan *plan;
    OTF2_EvtWriter *writer;
    enum slice_phase phase;
    /* The open calls that stay. They are the outermost, as a caller lasts at least as long. */
    TF_ARRAY(struct tf_open_call) calls;
    bool began; /* the location has an event before the slice */
    bool paused, failed;
};

static void expect(struct event_pass *pass, OTF2_ErrorCode result)
{
    pass->failed |= result != OTF2_SUCCESS || tf_otf2_has_failed();
}

static void write_enter(struct event_pass *pass, const struct tf_open_call *call, uint64_t time)
{
    const struct tf_archive *archive = pass->plan->archive;
    uint32_t distance = 1;
    for (uint32_t at = call->context; at != TF_NONE; at = archive->contexts.at[at].parent)
        distance++;
    expect(pass, call->context == TF_NONE
                     ? OTF2_EvtWriter_Enter(pass->writer, NULL, time, call->region_id)
                     : OTF2_EvtWriter_CallingContextEnter(pass->writer, NULL, time,
                                                          archive->contexts.at[call->context].id,
                                                          call == pass->calls.at ? distance : 2));
}

static void write_leave(struct event_pass *pass, const struct tf_open_call *call, uint64_t time)
{
    const struct tf_archive *archive = pass->plan->archive;
    expect(pass, call->context == TF_NONE
                     ? OTF2_EvtWriter_Leave(pass->writer, NULL, time, call->region_id)
                     : OTF2_EvtWriter_CallingContextLeave(pass->writer, NULL, time,
                                                          archive->contexts.at[call->context].id));
}

/* Calls that reach over an edge of the window are cut there. */
static void cross_edges(struct event_pass *pass, uint64_t time)
{
    const struct tf_plan *plan = pass->plan;
    if (pass->phase == BEFORE && time >= plan->from) {
        pass->phase = INSIDE;
        TF_EACH (call, pass->calls)
            write_enter(pass, call, plan->from);
        if (pass->paused)
            expect(pass, OTF2_EvtWriter_MeasurementOnOff(pass->writer, NULL, plan->from,
                                                         OTF2_MEASUREMENT_OFF));
    }
    if (pass->phase == INSIDE && time > plan->to) {
        pass->phase = AFTER;
        while (pass->calls.count)
            write_leave(pass, &pass->calls.at[--pass->calls.count], plan->to);
    }
}

static bool stays(struct event_pass *pass, const struct tf_event *event)
{
    switch (event->kind) {
    case TF_EVENT_ENTER:
        if (!tf_plan_keeps_event(pass->plan, event->location, event->position))
            return false;
        *TF_APPEND(pass->calls) = event->calls[event->depth - 1];
        return true;
    case TF_EVENT_LEAVE:
        if (pass->calls.count < event->depth)
            return false;
        pass->calls.count--;
        if (event->position == 0 && pass->phase == INSIDE)
            write_leave(pass, &event->calls[event->depth - 1], event->time);
        return true;
    case TF_EVENT_METRIC:
        return !pass->plan->no_metrics;
    case TF_EVENT_SWITCH:
        pass->paused = !event->number;
        return true;
    case TF_EVENT_OPAQUE:
        pass->copy->not_copied += !pass->copy->whole && pass->phase == INSIDE;
        return pass->copy->whole;
    default:
        return event->kind < TF_EVENT_SEND ||
               tf_plan_keeps_event(pass->plan, event->location, event->position);
    }
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct event_pass *pass = self;
    if (pass->phase == AFTER || pass->failed)
        return NULL;
    cross_edges(pass, event->time);
    pass->began |= pass->phase == BEFORE;
    return pass->phase != AFTER && stays(pass, event) && pass->phase == INSIDE ? pass->writer
                                                                               : NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)time;
    struct event_pass *pass = self;
    expect(pass, OTF2_EvtWriter_GetNumberOfEvents(pass->writer, &pass->copy->counts[location]));
    /* OTF2's merging reader uses freed memory on a location without events. The one that it gets
     * tells a thread that ran all through the slice from one that is not in it. */
    if (!pass->copy->counts[location]) {
        bool runs = pass->began && pass->phase == AFTER && !pass->paused;
        expect(pass,
               OTF2_EvtWriter_MeasurementOnOff(pass->writer, NULL, pass->plan->from,
                                               runs ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF));
        pass->copy->counts[location] = 1;
    }
    expect(pass, OTF2_Archive_CloseEvtWriter(pass->copy->target, pass->writer));
}

/* A location that is left out keeps its definition and gets empty files, so that ranks keep their
 * numbers. The events that are read have been mapped and corrected, so no location needs local
 * definitions. */
static bool on_begin(void *self, uint32_t location)
{
    struct event_pass *pass = self;
    OTF2_Archive *target = pass->copy->target;
    uint64_t id = pass->plan->archive->locations.at[location].id;
    if (pass->failed)
        return false;
    OTF2_DefWriter *definitions = OTF2_Archive_GetDefWriter(target, id);
    pass->writer = OTF2_Archive_GetEvtWriter(target, id);
    if (!definitions || !pass->writer) {
        pass->failed = true;
        return false;
    }
    expect(pass, OTF2_Archive_CloseDefWriter(target, definitions));
    pass->phase = BEFORE;
    pass->began = pass->paused = false;
    pass->calls.count = 0;
    if (tf_plan_keeps_location(pass->plan, location))
        return true;
    on_end(pass, location, 0);
    return false;
}

bool tf_copy_events(struct tf_copy *copy)
{
    struct event_pass pass = {.copy = copy, .plan = copy->plan};
    expect(&pass, OTF2_Archive_OpenEvtFiles(copy->target));
    expect(&pass, OTF2_Archive_OpenDefFiles(copy->target));
    pass.failed |= !tf_events_read(copy->plan->archive, "writing",
                                   &(struct tf_visitor){&pass, on_begin, on_event, on_end});
    expect(&pass, OTF2_Archive_CloseEvtFiles(copy->target));
    expect(&pass, OTF2_Archive_CloseDefFiles(copy->target));
    free(pass.calls.at);
    return !pass.failed;
}
