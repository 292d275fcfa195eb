/* Says what main threads did in chosen stretches of their time, by call path. The stretches are
 * booked to accounts first, and one pass over the timeline then fills those.
 *
 * Where functions are known from samples alone, a sample counts if it was taken in a stretch. */
#ifndef TF_WAITS_LEDGER_H
#define TF_WAITS_LEDGER_H

#include "read/archive/archive.h"
#include "read/profile/profile.h"

struct tf_ledger_entry {
    uint32_t account, path;
    double time;
    double variance; /* from sampling */
};

/* Start with zeros. */
struct tf_ledger {
    TF_ARRAY(struct tf_booking) bookings;
    uint32_t accounts;
    const bool *counts_as_caller; /* by function: it gets no path beneath another */
    /* Once it is filled. The paths have no times, and the first is that of code in no region. */
    struct tf_profile_thread tree;
    TF_ARRAY(struct tf_ledger_entry) entries;
};

void tf_ledger_book(struct tf_ledger *ledger, uint32_t account, uint32_t rank, uint64_t from,
                    uint64_t to, double weight);
/* Entries are limited in number, except those of the first `vital` accounts. */
void tf_ledger_fill(struct tf_ledger *ledger, struct tf_archive *archive,
                    const struct tf_profile *profile, uint32_t vital);
void tf_ledger_free(struct tf_ledger *ledger);

#endif
