/* Lots: chains of sealed bins that share their partition and their fate. A lot moves from one list
 * to another in constant time, however many bins it has. All of it needs the buffer's lock. */
#ifndef TF_BUFFER_LOTS_H
#define TF_BUFFER_LOTS_H

#include "buffer/buffer.h"
#include "image/windows.h"

struct tf_lot {
    struct tf_chain chain;
    uint16_t partition;
    /* By reason, the highest priority of a window that its bins reach into; or 0. */
    uint16_t claims[TF_WINDOW_REASON_N];
    uint16_t next;
};

/* A list in which no two lots have the same partition and claims. A zeroed one is empty. */
struct tf_lots {
    uint16_t first;
    uint32_t bins;
};

void tf_lots_init(void);

/* Whether so few entries are free that some list should go. */
bool tf_lots_are_scarce(void);

/* False if it needs an entry and none is free. One always is right after a lot was taken. */
bool tf_lots_add(struct tf_lots *list, const struct tf_lot *lot);

/* Takes out a lot of `partition`, or with TF_ANY_PARTITION the first. False if there is none. */
#define TF_ANY_PARTITION UINT32_MAX
bool tf_lots_take(struct tf_lots *list, uint32_t partition, struct tf_lot *lot);

#endif
