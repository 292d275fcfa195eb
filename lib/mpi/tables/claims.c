#include "mpi/tables/claims.h"

#define MAX_CLAIMS 512U

/* Stands for all claims beyond the table. Each of them is every other's rival. */
#define UNLISTED (MAX_CLAIMS + 1)

static struct claim {
    MPI_Comm comm;
    int peer, tag;
    uint8_t direction;
    bool held, contested;
} claims[MAX_CLAIMS];
static unsigned claim_count, unlisted_count;

unsigned tf_mpi_claim_slowly(enum tf_mpi_direction direction, MPI_Comm comm, int peer, int tag)
{
    if (peer == MPI_PROC_NULL)
        return 0;
    tf_mpi_lock();
    struct claim own = {comm, peer, tag, (uint8_t)direction, true, unlisted_count > 0};
    unsigned place = claim_count;
    for (unsigned i = 0; i < claim_count; i++) {
        struct claim *other = &claims[i];
        if (!other->held)
            place = i;
        else if (other->comm == comm && other->direction == direction &&
                 tf_mpi_may_match(peer, tag, other->peer, other->tag))
            other->contested = own.contested = true;
    }
    if (place < MAX_CLAIMS) {
        claims[place] = own;
        claim_count += place == claim_count;
    } else {
        unlisted_count++;
    }
    tf_mpi_unlock();
    return place + 1;
}

bool tf_mpi_yield_slowly(unsigned claim)
{
    if (claim == UNLISTED) {
        unlisted_count--;
        return true;
    }
    claims[claim - 1].held = false;
    while (claim_count && !claims[claim_count - 1].held)
        claim_count--;
    return claims[claim - 1].contested;
}
