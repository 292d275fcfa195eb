#include "analysis/findings/search.h"

#include <stdlib.h>

#include "analysis/findings/crash.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/effects.h"
#include "analysis/findings/losses.h"
#include "common/command.h"
#include "read/archive/events.h"
#include "read/archive/matcher.h"

/* X(name) stands for tf_NAME_detector. Gaps are listed in this order. */
// clang-format off
#define DETECTORS(X) \
    X(spikes) \
    X(slowdown) \
    X(waits) \
    X(threads) \
    X(files) \
    X(memory_growth) \
    X(hang) \
    X(placement) \
    X(crash) \
    X(gaps) \
    X(stalls)
// clang-format on

#define DECLARE(name) extern const struct tf_detector tf_##name##_detector;
DETECTORS(DECLARE)

#define ADDRESS(name) &tf_##name##_detector,
static const struct tf_detector *const detectors[] = {DETECTORS(ADDRESS)};
#define DETECTOR_N (sizeof detectors / sizeof *detectors)

#define MATCHED_EVENTS (TF_MPI_EVENTS | TF_EVENT_BIT(TF_EVENT_LEAVE))

struct search_pass {
    uint32_t event_kinds; /* that any detector wants, or the matcher */
    void *states[DETECTOR_N];
    struct tf_matcher *matcher;
    const struct tf_search_guest *guest;
    bool *is_instrumented;        /* by region */
    uint64_t shortest, last_call; /* ticks */
};

static void detect(const struct search_pass *pass, const struct tf_event *event)
{
    if (MATCHED_EVENTS & TF_EVENT_BIT(event->kind))
        tf_matcher_add(pass->matcher, event);
    for (size_t i = 0; i < DETECTOR_N; i++)
        if (detectors[i]->event_kinds & TF_EVENT_BIT(event->kind))
            detectors[i]->event(pass->states[i], event);
}

static void detect_call(struct search_pass *pass, const struct tf_event *event)
{
    uint64_t previous = pass->last_call;
    uint64_t since =
        event->kind == TF_EVENT_LEAVE ? event->calls[event->depth - 1].start : previous;
    pass->last_call = event->time;
    if (event->time - since < pass->shortest && pass->is_instrumented[event->ref])
        return;
    struct tf_event call = *event;
    call.previous_time = previous;
    detect(pass, &call);
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct search_pass *pass = self;
    if (event->kind == TF_EVENT_ENTER || event->kind == TF_EVENT_LEAVE)
        detect_call(pass, event);
    else if (pass->event_kinds & TF_EVENT_BIT(event->kind))
        detect(pass, event);
    if (pass->guest)
        pass->guest->event(pass->guest->self, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    tf_matcher_end_location(((struct search_pass *)self)->matcher);
}

static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    const struct search_pass *pass = self;
    for (size_t i = 0; i < DETECTOR_N; i++)
        if (detectors[i]->message)
            detectors[i]->message(pass->states[i], send, receive);
    if (pass->guest)
        pass->guest->message(pass->guest->self, send, receive);
}

static void on_collective(void *self, const struct tf_participant *members, size_t count)
{
    const struct search_pass *pass = self;
    for (size_t i = 0; i < DETECTOR_N; i++)
        if (detectors[i]->collective)
            detectors[i]->collective(pass->states[i], members, count);
}

static void run_detectors(struct tf_archive *archive, const struct tf_profile *profile,
                          const struct tf_search_guest *guest, struct tf_findings *found)
{
    struct search_pass pass = {MATCHED_EVENTS, .matcher = tf_matcher_new(archive), .guest = guest,
                               .is_instrumented = tf_allocate(archive->regions.count, sizeof(bool)),
                               .shortest = tf_archive_ticks(archive, TF_SHORTEST_CALL_NS)};
    for (size_t i = 0; i < archive->regions.count && i < profile->functions.count; i++)
        pass.is_instrumented[i] = archive->regions.at[i].paradigm == OTF2_PARADIGM_COMPILER &&
                                  profile->functions.at[i].activity == TF_ACTIVITY_USEFUL;
    for (size_t i = 0; i < DETECTOR_N; i++) {
        pass.event_kinds |= detectors[i]->event_kinds;
        pass.states[i] = detectors[i]->start ? detectors[i]->start(archive, profile) : NULL;
    }
    if (guest)
        guest->start(guest->self, archive, profile);
    tf_events_read(archive, "searching",
                   &(struct tf_visitor){.self = &pass, .event = on_event, .end = on_end});
    free(pass.is_instrumented);
    if (guest)
        guest->events_end(guest->self);
    tf_matcher_finish(pass.matcher,
                      &(struct tf_match_visitor){&pass, on_message, on_collective, NULL, NULL});
    for (size_t i = 0; i < DETECTOR_N; i++)
        detectors[i]->finish(pass.states[i], profile, found);
}

static int by_importance(const void *left, const void *right)
{
    const struct tf_finding *a = left, *b = right;
    if (tf_is_ending(a) || tf_is_ending(b))
        TF_ORDER_BY(a->kind, b->kind);
    TF_ORDER_BY(b->cost, a->cost);
    TF_ORDER_BY(a->kind, b->kind);
    return 0;
}

bool tf_find(struct tf_findings *found, const struct tf_profile *profile,
             struct tf_archive *archive, const struct tf_search_guest *guest)
{
    *found = (struct tf_findings){0};
    if (archive->ranks != profile->ranks.count) {
        tf_fail("the profile and the archive in %s are not of one run", archive->directory);
        return false;
    }
    run_detectors(archive, profile, guest, found);
    tf_drop_effects(found, profile);
    tf_find_unexplained(found, profile);
    tf_drop_aftermath(found, profile);
    tf_sort(found->findings.at, found->findings.count, sizeof *found->findings.at, by_importance);
    /* A profile that was made from the timeline has said so already. */
    bool good = profile->part.source == TF_FROM_TIMELINE ||
                profile->part.source == TF_FROM_REDUCED_TIMELINE || tf_archive_is_usable(archive);
    if (!good)
        tf_findings_free(found);
    return good;
}
