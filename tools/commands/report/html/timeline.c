#include "commands/report/html/timeline.h"

#include "analysis/windows.h"
#include "commands/report/html/calls.h"
#include "commands/report/html/counters.h"
#include "commands/report/html/strip.h"
#include "read/archive/events.h"

struct page_pass {
    const struct tf_archive *archive;
    uint64_t duration;
    const struct tf_lanes *lanes;
    json_t *lane_list;
    struct tf_calls *calls;
    struct tf_strip strip;
    struct tf_counters *counters;
    uint64_t now; /* of the location's last Enter or Leave */
};

static bool on_begin(void *self, uint32_t location)
{
    tf_calls_begin_location(((struct page_pass *)self)->calls, location);
    return true;
}

static void on_call(struct page_pass *pass, const struct tf_event *event)
{
    uint64_t time = tf_archive_since(pass->archive, event->time);
    size_t depth_before = event->depth - (event->kind == TF_EVENT_ENTER);
    if (depth_before)
        tf_strip_add(&pass->strip, event->calls[depth_before - 1].region, pass->now, time);
    if (event->kind == TF_EVENT_LEAVE) {
        const struct tf_open_call *call = &event->calls[event->depth - 1];
        tf_calls_add(pass->calls, call->region, event->depth - 1,
                     tf_archive_since(pass->archive, call->start), time);
    }
    pass->now = time;
    pass->duration = time > pass->duration ? time : pass->duration;
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct page_pass *pass = self;
    if (event->kind == TF_EVENT_ENTER || event->kind == TF_EVENT_LEAVE)
        on_call(pass, event);
    else if (event->kind == TF_EVENT_METRIC)
        tf_counters_add(pass->counters, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)time;
    struct page_pass *pass = self;
    uint32_t lane = pass->lanes->lanes[location];
    json_t *strip = tf_strip_take(&pass->strip);
    if (lane == TF_NONE)
        json_decref(strip);
    else
        tf_page_set(json_array_get(pass->lane_list, lane), "strip", strip);
}

static json_t *list_lanes(const struct tf_lanes *lanes)
{
    json_t *list = tf_page_pack("[]");
    for (uint32_t lane = 0; lane < lanes->count; lane++) {
        const struct tf_archive_location *location =
            &lanes->archive->locations.at[lanes->locations[lane]];
        tf_page_add(list, tf_page_pack("{so so so so ss}", "rank", tf_page_count(location->rank),
                                       "thread", tf_page_count(location->thread), "name",
                                       tf_page_text(location->name, 40), "host",
                                       tf_page_text(location->host, 40), "strip", ""));
    }
    return list;
}

void tf_page_timeline(json_t *page, struct tf_survey *survey, const struct tf_catalog *catalog,
                      const struct tf_findings *found, size_t size)
{
    struct tf_archive *archive = survey->archive;
    uint64_t stated = tf_archive_ns(archive, archive->length);
    stated += stated == 0;
    struct tf_closeups *closeups = tf_closeups_new(found, &survey->lanes);
    const struct tf_lanes *lanes = &survey->lanes;
    struct page_pass pass = {.archive = archive,
                             .duration = stated,
                             .lanes = lanes,
                             .lane_list = list_lanes(lanes),
                             .calls = tf_calls_new(catalog, lanes, survey->windows, closeups),
                             .strip = tf_strip_new(catalog, lanes->count, stated),
                             .counters = tf_counters_new(archive, stated)};
    /* The search has counted the faults. */
    struct tf_faults faults = archive->faults;
    tf_events_read(archive, "drawing", &(struct tf_visitor){&pass, on_begin, on_event, on_end});
    archive->faults = faults;

    uint64_t unit = tf_calls_unit(pass.calls);
    json_t *timeline = tf_page_pack("{so}", "lanes", pass.lane_list);
    tf_page_set(timeline, "duration", tf_page_count(pass.duration));
    tf_page_set(timeline, "unit", tf_page_count(unit));
    tf_page_set(timeline, "threads", tf_page_count(lanes->threads));
    tf_page_set(timeline, "ranksPresent", tf_page_count(tf_ranks_present(catalog->profile)));
    tf_page_set(timeline, "cells", tf_page_count(pass.strip.cells));
    tf_page_set(timeline, "stripLength", tf_page_count(stated));
    tf_page_set(timeline, "arrows", tf_arrows_encode(&survey->arrows, unit));
    tf_page_set(page, "timeline", timeline);
    tf_page_set(page, "counters", tf_counters_list(pass.counters));
    tf_page_set(page, "matrix", tf_matrix_encode(&survey->matrix));
    size_t used = tf_page_dump(page, NULL);
    tf_calls_write(pass.calls, timeline, unit, used < size ? size - used : 0);
    tf_page_set(timeline, "windows",
                tf_page_windows_list(survey->windows,
                                     tf_calls_are_complete(pass.calls) && survey->arrows.cut == 0));

    tf_counters_free(pass.counters);
    tf_strip_free(&pass.strip);
    tf_calls_free(pass.calls);
    tf_closeups_free(closeups);
}
