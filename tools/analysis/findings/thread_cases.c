#include "analysis/findings/thread_cases.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/constructs.h"
#include "analysis/findings/blame.h"
#include "read/archive/events.h"
#include "read/profile/drawn.h"

/* Of a phase, for the main thread's wait at its end to count. */
#define WAITING_SHARE 0.1
#define LEAST_WAIT_NS 20e3
/* After so many phases, a wait must be twice as long. So their number stays bounded. */
#define PHASES_PER_DOUBLING 512U

struct team_phase {
    double from, to;
};

struct rank_pass {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    uint32_t rank;
    bool wants_samples, wants_only_main;
    uint32_t thread; /* that is being read, or whose samples are */

    uint32_t function;
    bool wants_next;
    struct tf_spot near, best;
    double most;

    TF_ARRAY(struct team_phase) phases;
    double phase_start, least_wait, waited;
    size_t next;
    double now, others_weight;
    struct tf_excess *excess;
};

static bool on_begin(void *self, uint32_t index)
{
    struct rank_pass *pass = self;
    const struct tf_archive_location *location = &pass->archive->locations.at[index];
    if (location->rank != pass->rank || (pass->wants_only_main && location->thread))
        return false;
    bool of_samples = tf_holds_samples(pass->archive, location);
    pass->thread = of_samples && tf_is_beside_a_thread(pass->archive, location)
                       ? tf_sampled_thread(pass->archive, location)
                       : location->thread;
    pass->next = 0;
    pass->now = 0;
    if (of_samples && !pass->wants_samples)
        return false;
    if (!pass->excess)
        return true;
    TF_EACH (thread, pass->profile->ranks.at[pass->rank].threads)
        if (thread->index == pass->thread)
            return thread->index == 0 || thread->is_worker;
    return false;
}

static struct rank_pass new_pass(const struct tf_archive *archive, const struct tf_profile *profile,
                                 uint32_t rank, uint32_t function)
{
    return (struct rank_pass){archive, profile, rank,
                              !tf_is_instrumented(profile, &profile->ranks.at[rank]),
                              .function = function};
}

static void read_rank(struct tf_archive *archive, struct rank_pass *pass,
                      OTF2_EvtWriter *(*on_event)(void *, const struct tf_event *))
{
    tf_events_read(archive, "looking at threads",
                   &(struct tf_visitor){.self = pass, .begin = on_begin, .event = on_event});
}

static double ns_of(const struct rank_pass *pass, uint64_t time)
{
    return (double)tf_archive_since(pass->archive, time);
}

static void keep_best(struct rank_pass *pass, double from, double to)
{
    double merit = !pass->wants_next     ? fmin(to, pass->near.to) - fmax(from, pass->near.from)
                   : to >= pass->near.to ? 1 / (1 + fmax(0, from - pass->near.from))
                                         : 0;
    if (merit > pass->most && pass->thread != pass->near.thread) {
        pass->most = merit;
        pass->best = (struct tf_spot){pass->rank, pass->thread, from, to};
    }
}

static OTF2_EvtWriter *try_call(void *self, const struct tf_event *event)
{
    struct rank_pass *pass = self;
    if (event->kind == TF_EVENT_LEAVE && event->ref == pass->function && event->depth)
        keep_best(pass, ns_of(pass, event->calls[event->depth - 1].start),
                  ns_of(pass, event->time));
    return NULL;
}

/* A pthread lock has no region of its own. So the wait for it is a stretch of the function that
 * takes it, between its calls of the program's other functions. */
static OTF2_EvtWriter *try_stretch(void *self, const struct tf_event *event)
{
    struct rank_pass *pass = self;
    const struct tf_profile *profile = pass->profile;
    if ((event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE) || !event->depth)
        return NULL;
    bool is_own = event->ref == pass->function;
    bool interrupts = event->depth > 1 && event->calls[event->depth - 2].region == pass->function &&
                      event->ref < profile->functions.count &&
                      (profile->functions.at[event->ref].activity != TF_ACTIVITY_USEFUL ||
                       !tf_has_other_owner(profile, event->ref));
    if (!is_own && !interrupts)
        return NULL;
    if (is_own == (event->kind == TF_EVENT_ENTER))
        pass->now = ns_of(pass, event->time);
    else
        keep_best(pass, pass->now, ns_of(pass, event->time));
    return NULL;
}

enum case_search { MOST_INSIDE, NEXT_CALL, LONGEST_STRETCH };

/* On any thread but that of `near`: the call or the stretch that has most time in it, or else the
 * first call to begin of those that end after it. */
static struct tf_spot call_near(struct tf_archive *archive, const struct tf_profile *profile,
                                uint32_t function, struct tf_spot near, enum case_search search)
{
    struct rank_pass pass = new_pass(archive, profile, near.rank, function);
    pass.near = near;
    pass.wants_next = search == NEXT_CALL;
    if (function != TF_NONE && near.to > near.from)
        read_rank(archive, &pass, search == LONGEST_STRETCH ? try_stretch : try_call);
    return pass.best;
}

void tf_find_thread_case(struct tf_finding *finding, uint32_t function, struct tf_archive *archive,
                         const struct tf_profile *profile)
{
    struct tf_spot all = {finding->ranks.at[0], TF_NONE, finding->from, finding->to};
    if (finding->kind != TF_FINDING_LOCK) {
        finding->cause = call_near(archive, profile, function, all, MOST_INSIDE);
        finding->wait = call_near(archive, profile, finding->waits_in, finding->cause, NEXT_CALL);
        return;
    }
    /* The longest to hold a lock may be the last, for which none waits. */
    finding->wait = call_near(archive, profile, finding->waits_in, all, LONGEST_STRETCH);
    finding->cause = call_near(archive, profile, function,
                               finding->wait.to > 0 ? finding->wait : all, MOST_INSIDE);
}

static bool is_in_region(const struct rank_pass *pass, const struct tf_event *event)
{
    for (size_t i = 0; i < event->depth; i++)
        if (event->calls[i].region == pass->function)
            return true;
    return false;
}

static OTF2_EvtWriter *list_phases(void *self, const struct tf_event *event)
{
    struct rank_pass *pass = self;
    const struct tf_profile *profile = pass->profile;
    if (event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE)
        return NULL;
    /* From the call before, as tasks may have run in a barrier. */
    double now = ns_of(pass, event->time), wait = now - pass->now;
    pass->now = now;
    if (event->kind == TF_EVENT_ENTER && event->ref == pass->function)
        pass->phase_start = now;
    if (event->kind != TF_EVENT_LEAVE || event->ref >= profile->functions.count ||
        tf_construct_of(&profile->functions.at[event->ref]) != TF_IS_BARRIER ||
        !is_in_region(pass, event))
        return NULL;
    struct team_phase phase = {pass->phase_start, now};
    pass->phase_start = phase.to;
    if (wait < fmax(pass->least_wait, WAITING_SHARE * (phase.to - phase.from)) ||
        phase.from < (double)profile->part.from || phase.to > (double)profile->part.to)
        return NULL;
    *TF_APPEND(pass->phases) = phase;
    pass->waited += wait;
    pass->least_wait *= pass->phases.count % PHASES_PER_DOUBLING ? 1 : 2;
    return NULL;
}

static double time_in_phases(struct rank_pass *pass, double from, double to)
{
    double sum = 0;
    while (pass->next < pass->phases.count && pass->phases.at[pass->next].to <= from)
        pass->next++;
    for (size_t i = pass->next; i < pass->phases.count && pass->phases.at[i].from < to; i++)
        sum += fmin(to, pass->phases.at[i].to) - fmax(from, pass->phases.at[i].from);
    return sum;
}

static OTF2_EvtWriter *add_segment(void *self, const struct tf_event *event)
{
    struct rank_pass *pass = self;
    if ((event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE) || !event->depth)
        return NULL;
    double from = pass->now,
           time = time_in_phases(pass, from, pass->now = ns_of(pass, event->time));
    size_t depth = event->depth - (event->kind == TF_EVENT_ENTER);
    if (time <= 0)
        return NULL;
    time *= pass->thread ? pass->others_weight : -1;
    for (bool is_innermost = true, has_owner = false; depth-- > 0; is_innermost = false) {
        uint32_t index = event->calls[depth].region;
        if (index == pass->function || index >= pass->profile->functions.count)
            break;
        const struct tf_profile_function *function = &pass->profile->functions.at[index];
        if (is_innermost && function->activity != TF_ACTIVITY_USEFUL)
            break;
        if (function->class_ == TF_CLASS_OPENMP || tf_has_other_owner(pass->profile, index))
            continue;
        pass->excess->own[index] += has_owner ? 0 : time;
        pass->excess->within[index] += time;
        has_owner = true;
    }
    return NULL;
}

double tf_excess_add_phases(struct tf_excess *excess, struct tf_archive *archive, uint32_t rank,
                            uint32_t region, uint32_t threads)
{
    struct rank_pass pass = new_pass(archive, excess->profile, rank, region);
    pass.wants_only_main = true;
    pass.least_wait = LEAST_WAIT_NS;
    read_rank(archive, &pass, list_phases);
    pass.wants_only_main = false;
    pass.excess = excess;
    pass.others_weight = 1.0 / (threads - 1);
    if (pass.phases.count)
        read_rank(archive, &pass, add_segment);
    free(pass.phases.at);
    return pass.waited;
}
