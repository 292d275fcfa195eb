/* In any deadlock there are messages that have merely come early. So it takes a reason to suspect
 * one: none like it was ever received, or its sender waits for it, or has left its messages behind
 * and gone on to a collective. */
#include "analysis/hangs/near_miss.h"

#include <stdlib.h>

typedef TF_ARRAY(const struct tf_stray *) stray_list;

static bool has_gone_on(const struct tf_standstill *job, uint32_t rank)
{
    const struct tf_need_of_call *need = tf_main_need(&job->ranks[rank]);
    return need && need->meeting != TF_NONE;
}

/* Whether its sender waits for nothing else. */
static bool holds_sender(const struct tf_standstill *job, const struct tf_stray *stray)
{
    return stray->call && tf_is_send(tf_main_need(&job->ranks[stray->sent.sender])->operation);
}

static enum tf_miss_kind miss_of(const struct tf_standstill *job, uint32_t rank,
                                 const struct tf_operation *receive, const struct tf_stray *stray)
{
    const struct tf_sent *sent = &stray->sent;
    bool same_sender = receive->peer == TF_NONE || receive->peer == sent->sender;
    bool same_tag = receive->tag == TF_NONE || receive->tag == sent->tag;
    bool same_comm = receive->comm == sent->comm;
    bool is_left = sent->is_first || has_gone_on(job, sent->sender);
    if (sent->comm == TF_NONE)
        return TF_MISS_NONE;
    if (stray->receiver != rank) {
        bool is_lost = is_left || (holds_sender(job, stray) && has_gone_on(job, stray->receiver));
        return is_lost && same_tag && same_comm ? TF_MISS_DESTINATION : TF_MISS_NONE;
    }
    if (!same_sender)
        return is_left && same_tag && same_comm && has_gone_on(job, receive->peer) ? TF_MISS_SOURCE
                                                                                   : TF_MISS_NONE;
    if (same_tag == same_comm || !(is_left || stray->call))
        return TF_MISS_NONE;
    return same_comm ? TF_MISS_TAG : TF_MISS_COMM;
}

static unsigned weight_of(const struct tf_near_miss *miss)
{
    return miss->kind ? 2 * miss->kind + miss->message->sent.is_first : 0;
}

static void consider(struct tf_near_miss *best, const struct tf_standstill *job,
                     const struct tf_need_of_call *need, const struct tf_stray *stray)
{
    struct tf_near_miss miss = {miss_of(job, best->rank, need->operation, stray), best->rank, need,
                                stray, 1};
    if (weight_of(&miss) > weight_of(best))
        *best = miss;
}

static struct tf_near_miss nearest_on(const struct tf_standstill *job, uint32_t rank,
                                      const stray_list *by_sender)
{
    struct tf_near_miss best = {.rank = rank};
    TF_EACH (need, job->ranks[rank].needs) {
        if (need->is_met || !tf_is_receive(need->operation))
            continue;
        TF_EACH (stray, job->ranks[rank].strays)
            consider(&best, job, need, stray);
        if (need->operation->peer != TF_NONE)
            TF_EACH (stray, by_sender[need->operation->peer])
                consider(&best, job, need, *stray);
    }
    return best;
}

struct tf_near_miss tf_find_near_miss(const struct tf_standstill *job, const bool *holds)
{
    stray_list *by_sender = tf_allocate(job->count, sizeof *by_sender);
    for (uint32_t rank = 0; rank < job->count; rank++)
        TF_EACH (stray, job->ranks[rank].strays)
            *TF_APPEND(by_sender[stray->sent.sender]) = stray;
    struct tf_near_miss best = {0};
    for (uint32_t rank = 0; rank < job->count; rank++) {
        struct tf_near_miss miss =
            holds[rank] ? nearest_on(job, rank, by_sender) : (struct tf_near_miss){0};
        if (weight_of(&miss) > weight_of(&best))
            best = miss;
        else if (miss.kind && weight_of(&miss) == weight_of(&best))
            best.ranks++;
    }
    for (uint32_t rank = 0; rank < job->count; rank++)
        free((void *)by_sender[rank].at);
    free(by_sender);
    return best;
}
