#include "buffer/lots.h"

#include <sys/param.h>

#define MAX_LOTS 6144U
#define FEW_LOTS 256U

static struct tf_lot entries[MAX_LOTS]; /* 0 stands for none */
static uint16_t first_free;
static uint32_t free_count;

void tf_lots_init(void)
{
    free_count = MIN(tf_buffer.header->bin_count + FEW_LOTS, MAX_LOTS - 1);
    for (uint32_t i = 1; i <= free_count; i++)
        entries[i].next = (uint16_t)(i < free_count ? i + 1 : 0);
    first_free = 1;
}

bool tf_lots_are_scarce(void)
{
    return free_count < FEW_LOTS;
}

static bool are_alike(const struct tf_lot *a, const struct tf_lot *b)
{
    return a->partition == b->partition && a->claims[0] == b->claims[0] &&
           a->claims[1] == b->claims[1];
}

bool tf_lots_add(struct tf_lots *list, const struct tf_lot *lot)
{
    uint16_t index = list->first;
    while (index && !are_alike(&entries[index], lot))
        index = entries[index].next;
    if (index) {
        struct tf_chain *chain = &entries[index].chain;
        tf_bin_at(lot->chain.tail)->next = chain->head;
        TF_IN_ORDER();
        chain->head = lot->chain.head;
        chain->count += lot->chain.count;
    } else if ((index = first_free)) {
        first_free = entries[index].next;
        free_count--;
        TF_IN_ORDER();
        entries[index] = *lot;
        entries[index].next = list->first;
        TF_IN_ORDER();
        list->first = index;
    } else {
        return false;
    }
    list->bins += lot->chain.count;
    return true;
}

bool tf_lots_take(struct tf_lots *list, uint32_t partition, struct tf_lot *lot)
{
    uint16_t *link = &list->first;
    while (*link && partition != TF_ANY_PARTITION && entries[*link].partition != partition)
        link = &entries[*link].next;
    uint16_t index = *link;
    if (!index)
        return false;
    *lot = entries[index];
    *link = lot->next;
    list->bins = list->first ? list->bins - MIN(list->bins, lot->chain.count) : 0;
    TF_IN_ORDER();
    entries[index].next = first_free;
    TF_IN_ORDER();
    first_free = index;
    free_count++;
    return true;
}
