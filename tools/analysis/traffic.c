#include "analysis/traffic.h"

#include <sys/param.h>

static int by_bytes(const void *left, const void *right)
{
    const struct tf_rank_pair *a = left, *b = right;
    TF_ORDER_BY(b->bytes[0] + b->bytes[1], a->bytes[0] + a->bytes[1]);
    TF_ORDER_BY(b->messages[0] + b->messages[1], a->messages[0] + a->messages[1]);
    TF_ORDER_BY(a->ranks[0], b->ranks[0]);
    TF_ORDER_BY(a->ranks[1], b->ranks[1]);
    return 0;
}

tf_rank_pairs tf_pairs_by_traffic(const struct tf_profile *profile)
{
    tf_rank_pairs pairs = {0};
    struct tf_map places = {0};
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        TF_EACH (sent, profile->ranks.at[rank].sent) {
            uint32_t low = MIN(rank, sent->peer), high = MAX(rank, sent->peer);
            uint32_t place = tf_map_get(&places, tf_pair(low, high));
            if (place >= pairs.count) {
                tf_map_put(&places, tf_pair(low, high), place = (uint32_t)pairs.count);
                *TF_APPEND(pairs) = (struct tf_rank_pair){.ranks = {low, high}};
            }
            pairs.at[place].messages[rank != low] += sent->messages;
            pairs.at[place].bytes[rank != low] += sent->bytes;
        }
    tf_map_free(&places);
    tf_sort(pairs.at, pairs.count, sizeof *pairs.at, by_bytes);
    return pairs;
}
