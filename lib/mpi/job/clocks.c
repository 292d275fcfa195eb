#include "mpi/job/clocks.h"

#include <limits.h>
#include <string.h>

#include "base/binomial.h"
#include "base/clock.h"
#include "base/hash.h"
#include "mpi/job/transport.h"

#define EXCHANGES 32
#define SPIN_NS 20000000U

static bool one_clock;
static MPI_Comm domain;  /* the ranks that read this clock */
static MPI_Comm leaders; /* the first of each domain; null on the others */

/* This leader's clock against its parent's, at the start and at the end. */
static struct tf_clock_offset from_parent[2];

static void put(const void *data, int size, int to)
{
    TF_MPI_RUN_SPINNING(SPIN_NS, Isend, data, size, MPI_BYTE, to, 0, leaders);
}

static void get(void *data, int size, int from)
{
    TF_MPI_RUN_SPINNING(SPIN_NS, Irecv, data, size, MPI_BYTE, from, 0, leaders);
}

static void answer(int child, const struct tf_clock_offset own[2])
{
    for (int i = 0; i < EXCHANGES; i++) {
        get(NULL, 0, child);
        uint64_t now = tf_monotonic_ns();
        put(&now, sizeof now, child);
    }
    put(own, 2 * sizeof *own, child);
}

/* Cristian's algorithm: the parent read its clock at some time during the quickest round trip. */
static struct tf_clock_offset compare(int parent)
{
    struct tf_clock_offset best = {.error_ns = UINT64_MAX};
    for (int i = 0; i < EXCHANGES; i++) {
        uint64_t before = tf_monotonic_ns(), theirs = 0;
        put(NULL, 0, parent);
        get(&theirs, sizeof theirs, parent);
        uint64_t half = (tf_monotonic_ns() - before + 1) / 2;
        if (half < best.error_ns)
            best = (struct tf_clock_offset){before + half, (int64_t)(theirs - before - half), half};
    }
    return best;
}

/* Turns an offset from the parent into one from rank 0. The parent's own were measured earlier and
 * have drifted since, which can be undone once there are two. */
static struct tf_clock_offset chain(struct tf_clock_offset own,
                                    const struct tf_clock_offset parent[2])
{
    double part = 0; /* of the way from the parent's first to its second */
    if (parent[1].monotonic_ns > parent[0].monotonic_ns)
        part = (double)(own.monotonic_ns + (uint64_t)own.offset_ns - parent[0].monotonic_ns) /
               (double)(parent[1].monotonic_ns - parent[0].monotonic_ns);
    own.offset_ns +=
        parent[0].offset_ns + (int64_t)(part * (double)(parent[1].offset_ns - parent[0].offset_ns));
    own.error_ns += (uint64_t)((part < 1 ? 1 - part : part - 1) * (double)parent[0].error_ns +
                               part * (double)parent[1].error_ns);
    return own;
}

static void ask(int parent, unsigned which, struct tf_clock_offset own[2])
{
    struct tf_clock_offset theirs[2] = {0};
    from_parent[which] = compare(parent);
    get(theirs, sizeof theirs, parent);
    for (unsigned i = 0; i <= which; i++)
        own[i] = chain(from_parent[i], theirs);
}

void tf_mpi_clocks_measure(struct tf_clock_offset offsets[2], unsigned which)
{
    struct tf_clock_offset own[2] = {offsets[0], offsets[1]};
    own[which] = (struct tf_clock_offset){tf_monotonic_ns(), 0, 0};
    if (!one_clock && leaders != MPI_COMM_NULL) {
        uint32_t rank = tf_mpi_rank(leaders);
        if (rank)
            ask((int)tf_binomial_parent(rank), which, own);
        for (unsigned child = tf_binomial_children(rank, tf_mpi_size(leaders)); child--;)
            answer((int)tf_binomial_child(rank, child), own);
    }
    if (!one_clock)
        TF_MPI_RUN(Ibcast, own, sizeof own, MPI_BYTE, 0, domain);
    if (!tf_mpi_is_broken())
        memcpy(offsets, own, sizeof own);
}

void tf_mpi_clocks_start(MPI_Comm comm, struct tf_clock *clock)
{
    uint64_t name = tf_hash_text(TF_HASH_SEED + clock->source, clock->domain);
    int64_t hash = (int64_t)((name ^ name >> 32) >> 2), least[] = {hash, -hash};
    TF_MPI_RUN(Iallreduce, MPI_IN_PLACE, least, 2, MPI_INT64_T, MPI_MIN, comm);
    one_clock = least[0] == -least[1];
    if (!one_clock) {
        /* A colour has 31 bits, and among thousands of hosts two may share those. */
        domain = tf_mpi_split(tf_mpi_split(comm, (int)(hash & INT_MAX)), (int)(hash >> 31));
        bool leads = domain == MPI_COMM_NULL || tf_mpi_rank(domain) == 0;
        leaders = tf_mpi_split(comm, leads ? 0 : MPI_UNDEFINED);
    }
    tf_mpi_clocks_measure(clock->offsets, 0);
}
