#include "mpi/tables/contention.h"

#define MAX_WATCHES 8192U

/* Stands for all watches beyond the table. Each of them contends with every later watch. */
#define UNLISTED (MAX_WATCHES + 1)

/* A watch is 1 + its index here. */
static struct watch {
    MPI_Comm comm;
    int peer, tag;
    uint16_t place; /* in `order` */
    uint8_t kind;
    bool contended;
} watches[MAX_WATCHES];

/* The watches that are held, then those that were, and then zeros. */
static uint16_t order[MAX_WATCHES];
static unsigned held_count, unlisted_count;

unsigned tf_mpi_watch_count(void)
{
    return held_count;
}

unsigned tf_mpi_add_watch(unsigned others, enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag)
{
    TF_ASSERT(others <= held_count);
    struct watch own = {comm, peer, tag, (uint16_t)held_count, (uint8_t)kind, unlisted_count > 0};
    for (unsigned i = 0; i < others; i++) {
        struct watch *other = &watches[order[i] - 1];
        if (other->comm == comm && other->kind == kind &&
            tf_mpi_may_match(peer, tag, other->peer, other->tag))
            other->contended = own.contended = true;
    }
    if (held_count == MAX_WATCHES) {
        unlisted_count++;
        return UNLISTED;
    }
    uint16_t *watch = &order[held_count++];
    *watch = *watch ?: (uint16_t)held_count;
    watches[*watch - 1] = own;
    return *watch;
}

unsigned tf_mpi_watch_slowly(enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag)
{
    if (peer == MPI_PROC_NULL)
        return 0;
    tf_mpi_lock();
    unsigned watch = tf_mpi_add_watch(held_count, kind, comm, peer, tag);
    tf_mpi_unlock();
    return watch;
}

bool tf_mpi_unwatch_slowly(unsigned watch)
{
    if (watch == UNLISTED) {
        TF_ASSERT(unlisted_count > 0);
        unlisted_count--;
        return true;
    }
    const struct watch *own = &watches[watch - 1];
    TF_ASSERT(own->place < held_count && order[own->place] == watch);
    uint16_t last = order[--held_count];
    order[own->place] = last;
    order[held_count] = (uint16_t)watch;
    watches[last - 1].place = own->place;
    return own->contended;
}
