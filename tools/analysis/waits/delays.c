#include "analysis/waits/delays.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"

/* Two ranks are compared over no more than so many waits of the victim. */
#define LOOK_BACK 16U
/* Of a wait: less of a delay is noise, which a long chain of waits would blow up. */
#define LEAST_OWN_SHARE 0.1

/* One rank's wait, in a list of them by rank and then by time. */
struct listed_wait {
    uint64_t to;
    double before; /* the rank's waiting up to this wait */
    double passed; /* what each ns of this wait and the rank's earlier ones is charged */
};

struct delay_replay {
    const struct tf_episode *episode;
    size_t *first_of; /* by rank; each has one entry more than it has waits */
    struct listed_wait *listed;
    size_t *place;   /* of each wait in `listed` */
    uint64_t *since; /* for each wait: when its two ranks last met */
};

static void list_by_rank(struct delay_replay *replay, uint32_t ranks)
{
    const struct tf_episode *episode = replay->episode;
    size_t *next = tf_allocate(ranks, sizeof *next);
    for (size_t i = 0; i < episode->count; i++)
        replay->first_of[episode->waits[i].victim + 1]++;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        replay->first_of[rank + 1] += replay->first_of[rank] + 1;
        next[rank] = replay->first_of[rank];
    }
    for (size_t i = 0; i < episode->count; i++) {
        const struct tf_wait *wait = &episode->waits[i];
        struct listed_wait *listed = &replay->listed[replay->place[i] = next[wait->victim]++];
        listed->to = wait->to;
        listed[1].before = listed->before + (double)(wait->to - wait->from);
    }
    free(next);
}

/* Ranks meet where one waits for the other, or both for a third in a collective. */
static void find_meetings(struct delay_replay *replay, uint32_t ranks)
{
    const struct tf_episode *episode = replay->episode;
    uint64_t *in_collective = tf_allocate(ranks, sizeof *in_collective);
    struct tf_map latest = {0};
    for (size_t i = 0; i < episode->count; i++) {
        const struct tf_wait *wait = &episode->waits[i];
        uint64_t pair = tf_pair(MIN(wait->victim, wait->culprit), MAX(wait->victim, wait->culprit));
        uint32_t earlier = tf_map_get(&latest, pair);
        uint64_t since = MIN(in_collective[wait->victim], in_collective[wait->culprit]);
        if (earlier != TF_NONE)
            since = MAX(since, episode->waits[earlier].to);
        if (replay->place[i] >= replay->first_of[wait->victim] + LOOK_BACK)
            since = MAX(since, replay->listed[replay->place[i] - LOOK_BACK].to);
        replay->since[i] = MIN(MAX(since, episode->from), wait->from);
        if (wait->kind == TF_WAIT_COLLECTIVE)
            in_collective[wait->victim] = in_collective[wait->culprit] = wait->to;
        else
            tf_map_put(&latest, pair, (uint32_t)i);
    }
    tf_map_free(&latest);
    free(in_collective);
}

/* The first of a rank's waits that ends after `time`. */
static size_t first_after(const struct delay_replay *replay, uint32_t rank, uint64_t time)
{
    size_t low = replay->first_of[rank];
    for (size_t high = replay->first_of[rank + 1] - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (replay->listed[middle].to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t delay_of(struct tf_delays *delays, const struct tf_wait *wait)
{
    uint64_t key = tf_pair(wait->culprit, wait->call * TF_WAIT_KIND_N + wait->kind);
    uint32_t index = tf_map_get(&delays->index, key);
    if (index != TF_NONE)
        return index;
    tf_map_put(&delays->index, key, (uint32_t)delays->list.count);
    *TF_APPEND(delays->list) =
        (struct tf_delay){.rank = wait->culprit, .call = wait->call, .kind = wait->kind};
    return delays->list.count - 1;
}

/* `charged` is what later waits have passed on to each ns of this one. */
static void charge(struct tf_delays *delays, struct delay_replay *replay, size_t index,
                   double charged, struct tf_ledger *ledger)
{
    const struct tf_wait *wait = &replay->episode->waits[index];
    struct listed_wait *listed = replay->listed;
    uint64_t since = replay->since[index];
    size_t first = first_after(replay, wait->culprit, since);
    size_t end = MAX(first, first_after(replay, wait->culprit, wait->to - 1));
    double length = (double)(wait->to - wait->from);
    double culprits = listed[end].before - listed[first].before;
    double victims =
        listed[replay->place[index]].before -
        listed[MIN(first_after(replay, wait->victim, since), replay->place[index])].before;
    double more_work = length + victims - culprits, own = fmin(more_work, length);
    own = own < LEAST_OWN_SHARE * length ? 0 : own;
    if (own < length) {
        double passed = (1 + charged) * (length - own) / culprits;
        listed[end - 1].passed += passed;
        if (first > replay->first_of[wait->culprit])
            listed[first - 1].passed -= passed;
    }
    if (own <= 0)
        return;
    size_t number = delay_of(delays, wait);
    struct tf_delay *delay = &delays->list.at[number];
    double direct = replay->episode->weight * own, cost = (1 + charged) * direct;
    delay->direct += direct;
    delay->indirect += cost - direct;
    if ((double)(tf_scramble(++delays->picks) & 0xffff) * (delay->direct + delay->indirect) <=
        cost * 0xffff) {
        delay->example = *wait;
        delay->example_since = end > first ? listed[end - 1].to : since;
    }
    tf_ledger_book(ledger, tf_delay_account(delays, number, false), wait->culprit, since, wait->to,
                   cost / more_work);
    tf_ledger_book(ledger, tf_delay_account(delays, number, true), wait->victim, since, wait->from,
                   cost / more_work);
}

void tf_trace_delays(struct tf_delays *delays, const struct tf_episode *episode, uint32_t ranks,
                     struct tf_ledger *ledger)
{
    struct delay_replay replay = {episode, tf_allocate(ranks + 1, sizeof *replay.first_of),
                                  tf_allocate(episode->count + ranks, sizeof *replay.listed),
                                  tf_allocate(episode->count, sizeof *replay.place),
                                  tf_allocate(episode->count, sizeof *replay.since)};
    list_by_rank(&replay, ranks);
    find_meetings(&replay, ranks);
    for (size_t i = episode->count; i-- > 0;) {
        struct listed_wait *listed = &replay.listed[replay.place[i]];
        if (replay.place[i] > replay.first_of[episode->waits[i].victim])
            listed[-1].passed += listed->passed;
        charge(delays, &replay, i, fmax(0, listed->passed), ledger);
    }
    free(replay.first_of);
    free(replay.listed);
    free(replay.place);
    free(replay.since);
}

void tf_delays_free(struct tf_delays *delays)
{
    free(delays->list.at);
    tf_map_free(&delays->index);
}
