/* Finds out which endpoints have all their partners, on whichever ranks those are.
 *
 * The endpoints of one message or collective have match keys with the same hash, and with shares
 * that add up to 0. Each key is sent to the rank that its hash names, which adds up and answers.
 * That spreads the work evenly whatever the program's pattern was, and no rank needs to know who
 * its partners are.
 *
 * Keys with one hash conflict, and are not matched, if their terms differ or no instant lies
 * between `from` and `to` of each. That holds whether or not all of them are there.
 *
 * It goes in rounds, each for one slice of the hashes, so that a rank holds a bounded number of
 * keys at a time. For more than a few rounds, the keys are first sorted by slice into a scratch
 * file. */
#ifndef TF_FLUSH_PARTS_MPI_RENDEZVOUS_H
#define TF_FLUSH_PARTS_MPI_RENDEZVOUS_H

#include "flush/state/state.h"

struct tf_match_key {
    uint64_t hash;
    uint64_t number : 40; /* by which this rank knows it: its bit in the results */
    int64_t share : 24;
    uint64_t terms;    /* what else the partners have to agree on */
    uint32_t from, to; /* times, in any unit that all ranks share */
};

typedef void tf_take_key(void *taker, struct tf_match_key key);

struct tf_rendezvous {
    struct tf_flush *flush;
    uint64_t count;   /* there are at most so many keys */
    uint64_t numbers; /* and their numbers are below this */
    /* Gives the same keys each time. */
    void (*each_key)(void *context, tf_take_key *take, void *taker);
    void *context;

    /* The results: two bitmaps by number, which the caller frees. */
    uint8_t *matched, *conflicts;
    bool has_conflicts;
};

/* Collective. If it returns false, the flush has failed. */
bool tf_rendezvous(struct tf_rendezvous *plan);

static inline bool tf_bit(const uint8_t *bitmap, uint64_t number)
{
    return bitmap[number / 8] >> number % 8 & 1;
}

#endif
