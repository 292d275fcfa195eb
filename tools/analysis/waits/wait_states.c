#include "analysis/waits/wait_states.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/collectives.h"
#include "common/sorter.h"

/* Beyond so many waits, they are cut into episodes, and those at evenly spaced times are kept. A
 * long wait makes a long episode, which is then sure to be among them. */
#define WAITS_FOR_EACH_RANK 32U
#define FEWEST_WAITS 4096U
#define MOST_WAITS 16384U
#define MOST_EPISODES 24U

struct stored_wait {
    uint64_t left, position; /* of the call that waits */
    uint64_t entered;        /* in ns; the wait begins earlier if the rank polled */
    struct tf_wait wait;
    uint32_t location;
};

struct rated_span {
    uint64_t from, to; /* the end of MPI_Init, and the start of MPI_Finalize or 0 */
    uint32_t finalize, location;
};

struct tf_wait_states {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    struct tf_periods periods;
    struct tf_sorter *sorter;
    uint64_t stored;
    struct rated_span *spans; /* by rank */
    bool has_record;          /* the MPI call that is being read */
    struct tf_found_waits found;
};

static int by_call(const void *left, const void *right)
{
    const struct stored_wait *a = left, *b = right;
    TF_ORDER_BY(a->left, b->left);
    TF_ORDER_BY(a->location, b->location);
    TF_ORDER_BY(a->position, b->position);
    TF_ORDER_BY(b->wait.to, a->wait.to);
    TF_ORDER_BY(a->wait.kind, b->wait.kind);
    return 0;
}

struct tf_wait_states *tf_wait_states_new(const struct tf_archive *archive,
                                          const struct tf_profile *profile)
{
    struct tf_wait_states *states = tf_allocate(1, sizeof *states);
    states->archive = archive;
    states->profile = profile;
    states->periods = tf_complete_periods(profile);
    states->sorter = tf_sorter_new(sizeof(struct stored_wait), by_call, TF_SORTER_MEMORY);
    states->spans = tf_allocate(archive->ranks, sizeof *states->spans);
    states->found.from_windows = states->periods.are_windows;
    states->found.is_whole = states->found.mpi.is_exact = states->periods.is_whole;
    return states;
}

/* A call that reaches over the end of the part counts as ending there. */
static const struct tf_period *period_of_call(const struct tf_wait_states *states, uint64_t from,
                                              uint64_t to)
{
    const struct tf_profile_part *part = &states->profile->part;
    return from < part->to ? tf_period_at(&states->periods, MIN(to, part->to)) : NULL;
}

static double length_in_part(const struct tf_wait_states *states, uint64_t from, uint64_t to)
{
    const struct tf_profile_part *part = &states->profile->part;
    return fmax(0, (double)MIN(to, part->to) - (double)MAX(from, part->from));
}

static void end_call(struct tf_wait_states *states, const struct tf_event *event)
{
    const struct tf_archive *archive = states->archive;
    const struct tf_profile_function *function = &states->profile->functions.at[event->ref];
    uint32_t rank = archive->locations.at[event->location].rank;
    uint64_t from = tf_archive_since(archive, event->calls[event->depth - 1].start);
    uint64_t to = tf_archive_since(archive, event->time);
    struct rated_span *span = &states->spans[rank];
    if (function->is_setup && tf_is_finalize(function)) {
        *span = (struct rated_span){span->from, from, event->ref, event->location};
    } else if (function->is_setup) {
        span->from = to;
    } else {
        struct tf_mpi_use *use = tf_mpi_use_of(&states->found.mpi, rank, event->ref);
        const struct tf_period *period = period_of_call(states, from, to);
        use->has_records |= states->has_record;
        /* Outside the windows of a reduced run, only long calls are there without a record. */
        if (states->has_record || period)
            use->shortest = fmin(use->shortest, (double)(to - from));
        if (states->has_record && period) {
            use->seen += period->weight * length_in_part(states, from, to);
            use->seen_calls += period->weight;
        }
    }
    states->has_record = false;
}

void tf_wait_states_event(struct tf_wait_states *states, const struct tf_event *event)
{
    const struct tf_profile *profile = states->profile;
    if (event->kind != TF_EVENT_LEAVE)
        states->has_record |= event->kind != TF_EVENT_TEST;
    else if (event->ref < profile->functions.count &&
             profile->functions.at[event->ref].activity == TF_ACTIVITY_MPI)
        end_call(states, event);
}

static uint32_t rank_of(const struct tf_wait_states *states, const struct tf_participant *member)
{
    return states->archive->locations.at[member->last.location].rank;
}

static void store(struct tf_wait_states *states, const struct stored_wait *stored)
{
    const struct tf_profile *profile = states->profile;
    const struct tf_wait *wait = &stored->wait;
    if (wait->from >= wait->to || wait->victim == wait->culprit ||
        profile->ranks.at[wait->victim].missing ||
        !period_of_call(states, wait->from, stored->left))
        return;
    tf_sorter_add(states->sorter, stored);
    states->stored++;
}

/* Also counts the data of `waiting`. `arrival` is in ticks, and 0 if it waits for nobody. */
static void note(struct tf_wait_states *states, const struct tf_participant *waiting,
                 uint32_t culprit, uint64_t arrival, enum tf_wait_kind kind)
{
    const struct tf_archive *archive = states->archive;
    uint32_t call = waiting->last.region, victim = rank_of(states, waiting);
    if (call >= states->profile->functions.count || !waiting->last.position)
        return;
    struct tf_mpi_use *use = tf_mpi_use_of(&states->found.mpi, victim, call);
    uint64_t left = tf_archive_since(archive, waiting->left);
    const struct tf_period *period = tf_period_at(&states->periods, left);
    double weight = period ? period->weight : states->periods.list.count == 0;
    use->operations += weight;
    use->bytes += weight * (double)waiting->bytes;
    if (arrival > waiting->left && !archive->ours)
        states->found.skew =
            MAX(states->found.skew, tf_archive_ns(archive, arrival - waiting->left));
    struct tf_wait wait = {tf_archive_since(archive, waiting->polled),
                           MIN(tf_archive_since(archive, arrival), left),
                           victim,
                           culprit,
                           call,
                           kind};
    uint64_t entered = tf_archive_since(archive, waiting->entered);
    use->shortest = fmin(use->shortest, (double)(left - MAX(entered, wait.to)));
    store(states,
          &(struct stored_wait){left, waiting->last.call, entered, wait, waiting->last.location});
}

/* A large message moves only while both ends are in MPI. So one end may wait beyond the other's
 * post, until that begins to wait too. */
static uint64_t arrival_of(const struct tf_participant *late, uint64_t left)
{
    if (late->kind == TF_EVENT_RECEIVE)
        return late->entered;
    return late->last.position && late->polled <= left ? MAX(late->polled, late->posted)
                                                       : late->posted;
}

void tf_wait_states_message(struct tf_wait_states *states, const struct tf_participant *send,
                            const struct tf_participant *receive)
{
    uint64_t received = arrival_of(receive, send->left);
    note(states, receive, rank_of(states, send), arrival_of(send, receive->left),
         TF_WAIT_LATE_SENDER);
    note(states, send, rank_of(states, receive), received < send->left ? received : 0,
         TF_WAIT_LATE_RECEIVER);
}

/* One that is still there when the last arrives has waited for it, whatever the standard allows. */
void tf_wait_states_collective(struct tf_wait_states *states, const struct tf_participant *members,
                               size_t count)
{
    struct tf_dependence dependence = tf_collective_dependence(states->archive, members, count);
    const struct tf_participant *last = members;
    for (size_t i = 1; i < count; i++)
        last = members[i].posted > last->posted ? &members[i] : last;
    for (const struct tf_participant *member = members; member < members + count; member++) {
        const struct tf_participant *late =
            last->posted <= member->left ? last : tf_awaited(&dependence, member);
        note(states, member, rank_of(states, late ?: member), late ? late->posted : 0,
             TF_WAIT_COLLECTIVE);
    }
}

/* Leaves out the time before the last rank has left MPI_Init, and after the last has come to
 * MPI_Finalize. The others wait there for that one. */
static void keep_to_rated_time(struct tf_wait_states *states)
{
    const struct tf_profile *profile = states->profile;
    uint64_t from = 0, to = 0;
    uint32_t last = 0;
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++) {
        const struct rated_span *span = &states->spans[rank];
        if (profile->ranks.at[rank].missing)
            continue;
        from = MAX(from, span->from);
        if ((span->to ?: UINT64_MAX) > to)
            to = span->to ?: UINT64_MAX, last = rank;
    }
    for (uint32_t rank = 0; rank < profile->ranks.count && to != UINT64_MAX; rank++) {
        const struct rated_span *span = &states->spans[rank];
        struct tf_wait wait = {span->to, to, rank, last, span->finalize, TF_WAIT_COLLECTIVE};
        store(states, &(struct stored_wait){to, UINT64_MAX, to, wait, span->location});
    }
    TF_EACH (period, states->periods.list)
        period->from = MIN(MAX(period->from, from), period->to);
}

struct episode_maker {
    struct tf_wait_states *states;
    const struct tf_period *period;
    uint64_t from;
    TF_ARRAY(struct tf_wait) waits;
    size_t size;            /* of an episode */
    double spacing, passed; /* in the time that the periods stand for; 0 if all are kept */
};

static int by_end(const void *left, const void *right)
{
    const struct tf_wait *a = left, *b = right;
    TF_ORDER_BY(a->to, b->to);
    TF_ORDER_BY(a->victim, b->victim);
    return 0;
}

static void end_episode(struct episode_maker *maker)
{
    uint64_t to = maker->from;
    TF_EACH (wait, maker->waits)
        to = MAX(to, wait->to);
    double length = (double)(to - maker->from), weight = maker->period ? maker->period->weight : 0;
    if (maker->spacing > 0 && length > 0) {
        double before = round(maker->passed / maker->spacing);
        maker->passed += weight * length;
        weight = (round(maker->passed / maker->spacing) - before) * maker->spacing / length;
    }
    if (length > 0 && weight > 0) {
        tf_sort(maker->waits.at, maker->waits.count, sizeof *maker->waits.at, by_end);
        *TF_APPEND(maker->states->found.episodes) =
            (struct tf_episode){maker->from, to, weight, maker->waits.at, maker->waits.count};
        maker->waits = (__typeof__(maker->waits)){0};
    }
    maker->waits.count = 0;
    maker->from = to;
}

static void add_to_episode(struct episode_maker *maker, const struct tf_period *period,
                           struct tf_wait wait)
{
    if (period != maker->period || (maker->spacing > 0 && maker->waits.count >= maker->size))
        end_episode(maker);
    if (period != maker->period)
        maker->from = period->from;
    maker->period = period;
    wait.from = MAX(wait.from, maker->from);
    wait.to = MIN(wait.to, period->to);
    if (wait.from < wait.to)
        *TF_APPEND(maker->waits) = wait;
}

static void take_wait(struct episode_maker *maker, const struct stored_wait *stored)
{
    struct tf_wait_states *states = maker->states;
    const struct tf_wait *wait = &stored->wait;
    const struct tf_period *period = period_of_call(states, wait->from, stored->left);
    if (!period || wait->to - wait->from <= states->found.skew)
        return;
    if (!states->profile->functions.at[wait->call].is_setup)
        tf_mpi_use_of(&states->found.mpi, wait->victim, wait->call)->waited[wait->kind] +=
            period->weight * length_in_part(states, stored->entered, wait->to);
    if (states->archive->locations.at[stored->location].thread == 0 &&
        !states->profile->ranks.at[wait->culprit].missing)
        add_to_episode(maker, period, *wait);
}

struct tf_found_waits tf_wait_states_finish(struct tf_wait_states *states)
{
    keep_to_rated_time(states);
    struct episode_maker maker = {
        .states = states,
        .size = MIN(MAX(WAITS_FOR_EACH_RANK * states->archive->ranks, FEWEST_WAITS), MOST_WAITS)};
    if (states->stored > maker.size * MOST_EPISODES) {
        maker.spacing = tf_time_held(states->profile) / MOST_EPISODES;
        states->found.is_whole = false;
    }
    /* A call that completes several requests waits once, for the latest. */
    struct stored_wait previous = {.location = TF_NONE};
    for (const struct stored_wait *stored; (stored = tf_sorter_peek(states->sorter));
         previous = *stored, tf_sorter_pop(states->sorter))
        if (stored->location != previous.location || stored->position != previous.position)
            take_wait(&maker, stored);
    end_episode(&maker);
    struct tf_found_waits found = states->found;
    tf_mpi_times_add_profile(&found.mpi, states->profile);
    free(maker.waits.at);
    tf_sorter_free(states->sorter);
    free(states->periods.list.at);
    free(states->spans);
    free(states);
    return found;
}
