#include "commands/report/html/counters.h"

#include <math.h>
#include <stdlib.h>

#include "commands/report/html/values.h"

#define MOST_COUNTERS 64U
#define INTERVALS 128U

struct readings {
    double count, sum, most;
};

struct tf_counters {
    const struct tf_archive *archive;
    uint64_t duration;
    unsigned count;
    struct page_counter {
        uint32_t member;
        struct readings intervals[INTERVALS];
    } at[MOST_COUNTERS];
};

struct tf_counters *tf_counters_new(const struct tf_archive *archive, uint64_t duration)
{
    struct tf_counters *counters = tf_allocate(1, sizeof *counters);
    counters->archive = archive;
    counters->duration = duration;
    return counters;
}

void tf_counters_free(struct tf_counters *counters)
{
    free(counters);
}

static struct page_counter *counter_of(struct tf_counters *counters, uint32_t member)
{
    for (unsigned i = 0; i < counters->count; i++)
        if (counters->at[i].member == member)
            return &counters->at[i];
    if (counters->count == MOST_COUNTERS || member == TF_NONE)
        return NULL;
    counters->at[counters->count].member = member;
    return &counters->at[counters->count++];
}

void tf_counters_add(struct tf_counters *counters, const struct tf_event *event)
{
    const struct tf_archive *archive = counters->archive;
    const struct tf_archive_metric *metric = &archive->metrics.at[event->ref];
    uint64_t interval =
        tf_archive_since(archive, event->time) / (counters->duration / INTERVALS + 1);
    for (uint32_t i = 0; i < metric->count && interval < INTERVALS; i++) {
        double value = tf_event_value(archive, event, i);
        struct page_counter *counter =
            isfinite(value) ? counter_of(counters, archive->metric_members.at[metric->first + i])
                            : NULL;
        if (!counter)
            continue;
        struct readings *readings = &counter->intervals[interval];
        readings->most = readings->count++ > 0 ? fmax(readings->most, value) : value;
        readings->sum += value;
    }
}

json_t *tf_counters_list(const struct tf_counters *counters)
{
    json_t *list = tf_page_pack("[]");
    for (const struct page_counter *at = counters->at; at < counters->at + counters->count; at++) {
        const struct tf_archive_member *member = &counters->archive->members.at[at->member];
        json_t *mean = tf_page_pack("[]"), *most = tf_page_pack("[]");
        for (const struct readings *in = at->intervals; in < at->intervals + INTERVALS; in++) {
            tf_page_add(mean, tf_page_real(in->sum / in->count));
            tf_page_add(most, in->count > 0 ? tf_page_real(in->most) : json_null());
        }
        tf_page_add(list,
                    tf_page_pack("{so so so so}", "name", tf_page_text(member->name, 200), "unit",
                                 tf_page_text(member->unit, 40), "mean", mean, "most", most));
    }
    return list;
}
