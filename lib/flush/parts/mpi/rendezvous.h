/* Finds out which ends have all their partners, on whichever ranks those are.
 *
 * The ends of one message or collective have the same key, and shares that add up to 0. Each end is
 * sent to the rank that its key names, which adds up and answers. That spreads the work evenly
 * whatever the program's pattern was, and no rank needs to know who its partners are.
 *
 * Ends with one key conflict, and do not meet, if their terms differ or no instant lies between
 * `from` and `to` of each. That holds whether or not all of them are there.
 *
 * It goes in rounds, each for one slice of the keys, so that memory does not grow with the ends.
 * For more than a few rounds, they are first dealt into the slices of a scratch file. */
#ifndef TF_FLUSH_PARTS_MPI_RENDEZVOUS_H
#define TF_FLUSH_PARTS_MPI_RENDEZVOUS_H

#include "flush/state/state.h"

struct tf_ticket {
    uint64_t key;
    uint64_t ordinal : 40; /* which of this rank's ends */
    int64_t share : 24;
    uint64_t terms;
    uint32_t from, to;
};

typedef void tf_take_ticket(void *taker, struct tf_ticket ticket);

struct tf_rendezvous {
    struct tf_flush *flush;
    uint64_t count; /* ordinals are below this */
    /* Gives the same tickets each time. */
    void (*each_ticket)(void *context, tf_take_ticket *take, void *taker);
    void *context;
};

/* Collective. Returns two bits for each ordinal, to be freed; or null if the flush failed. */
uint8_t *tf_rendezvous(const struct tf_rendezvous *plan);

static inline bool tf_has_met(const uint8_t *bits, uint64_t ordinal)
{
    return bits[ordinal / 4] >> ordinal % 4 * 2 & 1;
}

static inline bool tf_has_conflict(const uint8_t *bits, uint64_t ordinal)
{
    return bits[ordinal / 4] >> ordinal % 4 * 2 & 2;
}

#endif
