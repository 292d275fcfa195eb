#include "analysis/findings/search.h"

#include "analysis/findings/detector.h"
#include "common/command.h"
#include "read/archive/events.h"
#include "read/archive/open.h"

/* X(name) stands for tf_NAME_detector. Gaps are listed in this order. */
#define DETECTORS(X) X(slowdown) X(imbalance) X(waits) X(memory_growth) X(gaps) X(stalls)

#define DECLARE(name) extern const struct tf_detector tf_##name##_detector;
DETECTORS(DECLARE)

#define ADDRESS(name) &tf_##name##_detector,
static const struct tf_detector *const detectors[] = {DETECTORS(ADDRESS)};
#define DETECTOR_N (sizeof detectors / sizeof *detectors)

struct search_pass {
    uint32_t event_kinds; /* that any detector wants */
    void *states[DETECTOR_N];
};

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    const struct search_pass *pass = self;
    if (pass->event_kinds & TF_EVENT_BIT(event->kind))
        for (size_t i = 0; i < DETECTOR_N; i++)
            if (detectors[i]->event_kinds & TF_EVENT_BIT(event->kind))
                detectors[i]->event(pass->states[i], event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    const struct search_pass *pass = self;
    for (size_t i = 0; i < DETECTOR_N; i++)
        if (detectors[i]->end_location)
            detectors[i]->end_location(pass->states[i]);
}

static void run_detectors(struct tf_archive *archive, const struct tf_profile *profile,
                          struct tf_findings *found)
{
    struct search_pass pass = {0};
    for (size_t i = 0; i < DETECTOR_N; i++) {
        pass.event_kinds |= detectors[i]->event_kinds;
        pass.states[i] = detectors[i]->start ? detectors[i]->start(archive, profile) : NULL;
    }
    tf_events_read(archive, "searching",
                   &(struct tf_visitor){.self = &pass, .event = on_event, .end = on_end});
    for (size_t i = 0; i < DETECTOR_N; i++)
        detectors[i]->finish(pass.states[i], profile, found);
}

static int by_importance(const void *left, const void *right)
{
    const struct tf_finding *a = left, *b = right;
    TF_ORDER_BY(a->kind, b->kind);
    TF_ORDER_BY(b->cost, a->cost);
    return 0;
}

bool tf_find(struct tf_findings *found, const struct tf_profile *profile, const char *path)
{
    *found = (struct tf_findings){0};
    struct tf_archive *archive = tf_archive_open(path, NULL);
    if (!archive)
        return false;
    if (archive->ranks != profile->ranks.count) {
        tf_fail("the profile and the archive in %s are not of one run", archive->directory);
        tf_archive_close(archive);
        return false;
    }
    run_detectors(archive, profile, found);
    tf_sort(found->findings.at, found->findings.count, sizeof *found->findings.at, by_importance);
    /* A profile that was made from the timeline has said so already. */
    bool good = profile->part.source == TF_FROM_TIMELINE ||
                profile->part.source == TF_FROM_REDUCED_TIMELINE || tf_archive_is_usable(archive);
    tf_archive_close(archive);
    if (!good)
        tf_findings_free(found);
    return good;
}
