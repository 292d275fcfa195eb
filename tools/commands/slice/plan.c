#include "commands/slice/plan.h"

#include <stdlib.h>

#include "common/bitset.h"
#include "common/words.h"
#include "read/archive/events.h"
#include "read/archive/matcher.h"

struct planning_pass {
    struct tf_plan *plan;
    struct tf_matcher *matcher;
    uint64_t next;        /* the first bit that no event has */
    uint64_t first, last; /* Score-P's events can lie a little outside its range */
    bool *is_init;        /* by region */
    uint64_t initialised; /* when the first rank left MPI_Init, or 0 */
};

bool tf_plan_keeps_location(const struct tf_plan *plan, uint32_t location)
{
    return tf_ranges_contain(&plan->ranks, plan->archive->locations.at[location].rank);
}

bool tf_plan_keeps_event(const struct tf_plan *plan, uint32_t location, uint64_t position)
{
    return tf_bitset_has(plan->kept, plan->firsts[location] + position);
}

static void keep(struct tf_plan *plan, uint32_t location, uint64_t position)
{
    tf_bitset_add(plan->kept, plan->firsts[location] + position);
}

static bool on_begin(void *self, uint32_t location)
{
    struct planning_pass *pass = self;
    pass->plan->firsts[location] = pass->next;
    return tf_plan_keeps_location(pass->plan, location);
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct planning_pass *pass = self;
    struct tf_plan *plan = pass->plan;
    pass->first = event->time < pass->first ? event->time : pass->first;
    pass->last = event->time > pass->last ? event->time : pass->last;
    if (event->position)
        pass->next = plan->firsts[event->location] + event->position + 1;
    if (event->kind == TF_EVENT_LEAVE) {
        const struct tf_open_call *call = &event->calls[event->depth - 1];
        if (call->region != TF_NONE && pass->is_init[call->region] &&
            (!pass->initialised || event->time < pass->initialised))
            pass->initialised = event->time;
        if (event->time - call->start >= plan->min_duration && call->start <= plan->to &&
            event->time >= plan->from)
            keep(plan, event->location, call->position);
    }
    tf_matcher_add(pass->matcher, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    tf_matcher_end_location(((struct planning_pass *)self)->matcher);
}

static bool can_stay(const struct tf_plan *plan, const struct tf_event_ref *ref)
{
    return ref->position && ref->time >= plan->from && ref->time <= plan->to &&
           (!ref->call || tf_plan_keeps_event(plan, ref->location, ref->call));
}

static void keep_whole(void *self, const struct tf_participant *members, size_t count)
{
    struct tf_plan *plan = self;
    for (size_t i = 0; i < count; i++)
        if (!can_stay(plan, &members[i].first) || !can_stay(plan, &members[i].last))
            return;
    for (size_t i = 0; i < count; i++) {
        keep(plan, members[i].first.location, members[i].first.position);
        keep(plan, members[i].last.location, members[i].last.position);
    }
}

static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    keep_whole(self, (struct tf_participant[]){*send, *receive}, 2);
}

static void on_team(void *self, const struct tf_participant *members, size_t count)
{
    const struct tf_participant *whole = &members[count - 1];
    if (whole->last.time - whole->first.time >= ((struct tf_plan *)self)->min_duration)
        keep_whole(self, members, count);
}

static void on_lock(void *self, const struct tf_participant *held)
{
    on_team(self, held, 1);
}

bool tf_plan_make(struct tf_plan *plan)
{
    struct tf_archive *archive = plan->archive;
    struct planning_pass pass = {.plan = plan,
                                 .matcher = tf_matcher_new(archive),
                                 .first = archive->start,
                                 .last = archive->start + archive->length};
    pass.is_init = tf_allocate(archive->regions.count, sizeof *pass.is_init);
    for (size_t i = 0; i < archive->regions.count; i++)
        pass.is_init[i] = tf_is_one_of(archive->regions.at[i].name, "MPI_Init MPI_Init_thread");
    plan->kept = tf_bitset_new();
    plan->firsts = tf_allocate(archive->locations.count, sizeof *plan->firsts);
    tf_events_read(archive, "planning", &(struct tf_visitor){&pass, on_begin, on_event, on_end});
    plan->from = plan->from ? plan->from : pass.first;
    plan->to = plan->to != UINT64_MAX ? plan->to : pass.last;
    plan->before_init = plan->to < pass.initialised;
    free(pass.is_init);
    /* Before pairing, to which the ranks that were left out look like faults. */
    bool good = tf_archive_is_usable(archive);
    tf_matcher_finish(pass.matcher,
                      &(struct tf_match_visitor){plan, on_message, keep_whole, on_team, on_lock});
    return good;
}

void tf_plan_free(struct tf_plan *plan)
{
    if (plan->kept)
        tf_bitset_free(plan->kept);
    free(plan->firsts);
    tf_ranges_free(&plan->ranks);
}
