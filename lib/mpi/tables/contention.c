#include "mpi/tables/contention.h"

#define MAX_WATCHES 512U

/* Stands for all watches beyond the table. Each of them contends with every later watch. */
#define UNLISTED (MAX_WATCHES + 1)

static struct watch {
    MPI_Comm comm;
    int peer, tag;
    uint8_t kind;
    bool held, contended;
} watches[MAX_WATCHES];
static unsigned watch_count, unlisted_count;

unsigned tf_mpi_watch_slowly(enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag)
{
    if (peer == MPI_PROC_NULL)
        return 0;
    tf_mpi_lock();
    struct watch own = {comm, peer, tag, (uint8_t)kind, true, unlisted_count > 0};
    unsigned place = watch_count;
    for (unsigned i = 0; i < watch_count; i++) {
        struct watch *other = &watches[i];
        if (!other->held)
            place = i;
        else if (other->comm == comm && other->kind == kind &&
                 tf_mpi_may_match(peer, tag, other->peer, other->tag))
            other->contended = own.contended = true;
    }
    if (place < MAX_WATCHES) {
        watches[place] = own;
        watch_count += place == watch_count;
    } else {
        unlisted_count++;
    }
    tf_mpi_unlock();
    return place + 1;
}

bool tf_mpi_unwatch_slowly(unsigned watch)
{
    if (watch == UNLISTED) {
        TF_ASSERT(unlisted_count > 0);
        unlisted_count--;
        return true;
    }
    TF_ASSERT(watch <= watch_count && watches[watch - 1].held);
    watches[watch - 1].held = false;
    while (watch_count && !watches[watch_count - 1].held)
        watch_count--;
    return watches[watch - 1].contended;
}
