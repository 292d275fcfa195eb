/* tracefit check. Most faults are found by the reader and the pairing; here are the rules for
 * what did pair. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/agreement.h"
#include "common/arguments.h"
#include "common/command.h"
#include "read/archive/matcher.h"

#define LISTED_BY_DEFAULT 10

struct check {
    struct tf_archive *archive;
    struct tf_pairing *pairing;
    uint64_t *calls; /* by region */
    uint64_t messages, collectives, teams;
};

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct check *check = self;
    if (event->kind == TF_EVENT_ENTER)
        check->calls[event->ref]++;
    else
        tf_pairing_add(check->pairing, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)time;
    struct check *check = self;
    tf_check_event_count(check->archive, location);
    tf_pairing_end_location(check->pairing);
}

/* By how many nanoseconds `effect` precedes `cause`, if the clocks' error cannot explain it. */
static uint64_t lead(const struct tf_archive *archive, const struct tf_mark *cause,
                     const struct tf_mark *effect)
{
    const struct tf_archive_location *locations = archive->locations.at;
    bool one_clock = locations[cause->location].rank == locations[effect->location].rank;
    if (effect->time >= cause->time ||
        cause->time - effect->time <= (one_clock ? 0 : archive->clock_error))
        return 0;
    uint64_t ns = tf_archive_ns(archive, cause->time - effect->time);
    return ns ? ns : 1;
}

static void on_message(void *self, const struct tf_end *send, const struct tf_end *receive)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    uint64_t early = lead(archive, &send->first, &receive->last);
    check->messages++;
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

static void check_causality(struct tf_archive *archive, const struct tf_end *members, size_t count)
{
    struct tf_dependence dependence = tf_collective_dependence(archive, members, count);
    for (size_t i = 0; i < count; i++) {
        const struct tf_end *awaited = tf_awaited(&dependence, &members[i]);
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

static void on_collective(void *self, const struct tf_end *members, size_t count)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    const struct tf_end *rooted = NULL;
    check->collectives++;
    for (const struct tf_end *member = members; member < members + count; member++) {
        const struct tf_end *other = members;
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

static void on_team(void *self, const struct tf_end *ends, size_t count)
{
    struct check *check = self;
    struct tf_archive *archive = check->archive;
    const struct tf_end *fork = &ends[count - 1];
    check->teams++;
    if (count - 1 > fork->bytes && fork->bytes)
        TF_FAULT_AT(archive, TEAM, fork->first, "asks for %" PRIu64 " threads and gets %zu",
                    fork->bytes, count - 1);
    for (const struct tf_end *member = ends; member < fork; member++) {
        if (member->first.time < fork->first.time)
            TF_FAULT_AT(archive, TEAM_TIME, member->first,
                        "begins in team %" PRIu64 " before its fork", member->number);
        if (member->last.time > fork->last.time)
            TF_FAULT_AT(archive, TEAM_TIME, member->last, "ends in team %" PRIu64 " after its join",
                        member->number);
    }
}

static int conclude(const struct check *check, const char *path)
{
    const struct tf_archive *archive = check->archive;
    const struct tf_faults *faults = &archive->faults;
    for (enum tf_fault kind = 0; kind < TF_FAULT_N; kind++)
        if (faults->counts[kind] > faults->listed)
            tf_fault_print(faults, kind, "%s more of this kind; --all lists them",
                           tf_count(faults->counts[kind] - faults->listed).text);
    fflush(stdout);
    if (tf_fault_total(faults))
        return tf_fail("%s has %s", path, tf_plural(tf_fault_total(faults), "fault").text);
    printf("%s is sound: %s, %s, %s, %s, %s, %s\n", path, tf_plural(archive->ranks, "rank").text,
           tf_plural(archive->locations.count, "location").text,
           tf_plural(archive->events, "event").text, tf_plural(check->messages, "message").text,
           tf_plural(check->collectives, "collective").text,
           tf_plural(check->teams, "thread team").text);
    return TF_EXIT_OK;
}

static int run(int argc, char **argv)
{
    const char *path;
    bool all = false;
    if (!tf_read_arguments(argc, argv, (struct tf_flag[]){{"--all", .given = &all}, {0}}, &path, 1,
                           "a trace"))
        return TF_EXIT_USAGE;
    struct tf_archive *archive = tf_archive_open(path, all ? UINT64_MAX : LISTED_BY_DEFAULT);
    if (!archive)
        return TF_EXIT_FAILURE;
    struct check check = {.archive = archive,
                          .pairing = tf_pairing_new(archive),
                          .calls = tf_allocate(archive->regions.count, sizeof *check.calls)};
    tf_events_read(archive, "checking",
                   &(struct tf_visitor){.self = &check, .event = on_event, .end = on_end});
    tf_pairing_finish(check.pairing,
                      &(struct tf_partners){&check, on_message, on_collective, on_team, NULL});
    if (archive->has_plain_calls && archive->has_contexts)
        TF_FAULT(&archive->faults, NESTING,
                 "calling-context events are mixed with Enter and Leave");
    tf_check_agreement(archive, check.calls);
    int status = conclude(&check, path);
    free(check.calls);
    tf_archive_close(archive);
    return status;
}

TF_COMMAND(
    40, "check", "[--all] DIR", "Validate a trace",
    "DIR is an output directory, or the .otf2 file of a trace from any tool. Exits 0 if the\n"
    "trace is sound, and 1 with the faults listed.\n\n"
    "  --all  list every fault, not just the first ten of each kind\n",
    run)
