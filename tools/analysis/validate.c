#include "analysis/validate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/agreement.h"
#include "analysis/collectives.h"
#include "read/archive/events.h"
#include "read/archive/matcher.h"

struct check {
    struct tf_archive *archive;
    struct tf_matcher *matcher;
    uint64_t *calls; /* by region */
    struct tf_matched matched;
};

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct check *check = self;
    if (event->kind == TF_EVENT_ENTER)
        check->calls[event->ref]++;
    else
        tf_matcher_add(check->matcher, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)time;
    struct check *check = self;
    tf_check_event_count(check->archive, location);
    tf_matcher_end_location(check->matcher);
}

/* By how many nanoseconds `effect` precedes `cause`, if the clocks' error cannot explain it. */
static uint64_t lead(const struct tf_archive *archive, const struct tf_event_ref *cause,
                     const struct tf_event_ref *effect)
{
    const struct tf_archive_location *locations = archive->locations.at;
    bool one_clock = locations[cause->location].rank == locations[effect->location].rank;
    if (effect->time >= cause->time ||
        cause->time - effect->time <= (one_clock ? 0 : archive->clock_error))
        return 0;
    uint64_t ns = tf_archive_ns(archive, cause->time - effect->time);
    return ns ? ns : 1;
}

static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    uint64_t early = lead(archive, &send->first, &receive->last);
    check->matched.messages++;
    if (send->bytes != receive->bytes)
        TF_FAULT_AT(
            archive, SIZE, receive->last,
            "receives %" PRIu64 " bytes (tag %u), but %s sent %" PRIu64, receive->bytes, send->tag,
            tf_archive_where(archive, send->first.location, send->first.time).text, send->bytes);
    if (early)
        TF_FAULT_AT(archive, CAUSALITY, receive->last,
                    "receives a message (tag %u) %s before %s sends it", send->tag,
                    tf_time((double)early).text,
                    tf_archive_who(archive, send->first.location).text);
}

static void check_causality(struct tf_archive *archive, const struct tf_participant *members,
                            size_t count)
{
    struct tf_dependence dependence = tf_collective_dependence(archive, members, count);
    for (size_t i = 0; i < count; i++) {
        const struct tf_participant *awaited = tf_awaited(&dependence, &members[i]);
        uint64_t early = awaited ? lead(archive, &awaited->first, &members[i].last) : 0;
        if (early) {
            TF_FAULT_AT(archive, CAUSALITY, members[i].last,
                        "ends collective %" PRIu64 " on %s %s before %s begins it", members->number,
                        tf_comm_name(archive, members->comm).text, tf_time((double)early).text,
                        tf_archive_who(archive, awaited->self).text);
            return;
        }
    }
}

static void on_collective(void *self, const struct tf_participant *members, size_t count)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    const struct tf_participant *rooted = NULL;
    check->matched.collectives++;
    for (const struct tf_participant *member = members; member < members + count; member++) {
        const struct tf_participant *other = members;
        const char *difference = NULL;
        if (!rooted && member->peer != TF_NONE)
            rooted = member;
        if (member->operation != other->operation)
            difference = "another operation";
        else if (member->kind != other->kind)
            difference = "another way of blocking";
        else if (rooted && member->peer != TF_NONE && member->peer != (other = rooted)->peer)
            difference = "another root";
        if (difference) {
            TF_FAULT_AT(archive, COLLECTIVE, member->first,
                        "collective %" PRIu64 " on %s has %s than on %s", member->number,
                        tf_comm_name(archive, member->comm).text, difference,
                        tf_archive_who(archive, other->self).text);
            return;
        }
    }
    check_causality(archive, members, count);
}

static void on_team(void *self, const struct tf_participant *members, size_t count)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    const struct tf_participant *fork = &members[count - 1];
    check->matched.teams++;
    if (count - 1 > fork->bytes && fork->bytes)
        TF_FAULT_AT(archive, TEAM, fork->first, "asks for %" PRIu64 " threads and gets %zu",
                    fork->bytes, count - 1);
    for (const struct tf_participant *member = members; member < fork; member++) {
        if (member->first.time < fork->first.time)
            TF_FAULT_AT(archive, TEAM_TIME, member->first,
                        "begins in team %" PRIu64 " before its fork", member->number);
        if (member->last.time > fork->last.time)
            TF_FAULT_AT(archive, TEAM_TIME, member->last, "ends in team %" PRIu64 " after its join",
                        member->number);
    }
}

struct tf_matched tf_validate(struct tf_archive *archive)
{
    struct check check = {.archive = archive,
                          .matcher = tf_matcher_new(archive),
                          .calls = tf_allocate(archive->regions.count, sizeof *check.calls)};
    archive->by_otf2_only = true; /* viewers will read it with that */
    tf_events_read(archive, "checking",
                   &(struct tf_visitor){.self = &check, .event = on_event, .end = on_end});
    tf_matcher_finish(check.matcher,
                      &(struct tf_match_visitor){&check, on_message, on_collective, on_team, NULL});
    if (archive->has_plain_calls && archive->has_contexts)
        TF_FAULT(&archive->faults, NESTING,
                 "calling-context events are mixed with Enter and Leave");
    tf_check_agreement(archive, check.calls);
    free(check.calls);
    return check.matched;
}
