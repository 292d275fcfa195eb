#include "record/mpi/clocks.h"

#include <limits.h>

#include "arch/clock.h"
#include "record/mpi/transport.h"

#define EXCHANGES 32
#define SPIN_NS 20000000U

static bool one_clock;
static MPI_Comm domain;  /* the ranks that read this clock */
static MPI_Comm leaders; /* the first of each domain; null on the others */

static void put(uint64_t time, int to)
{
    PMPI(Send)(&time, sizeof time, MPI_BYTE, to, 0, leaders);
}

static uint64_t get(int from)
{
    uint64_t time;
    MPI_Request request;
    PMPI(Irecv)(&time, sizeof time, MPI_BYTE, from, 0, leaders, &request);
    tf_mpi_await(&request, SPIN_NS, TF_MPI_FOR_EVER);
    return time;
}

static void answer(int child, struct tf_clock_offset own)
{
    for (int i = 0; i < EXCHANGES; i++) {
        get(child);
        put(tf_monotonic_ns() + (uint64_t)own.offset_ns, child);
    }
    put(own.error_ns, child);
}

/* The parent read its clock at some time during the quickest exchange. */
static struct tf_clock_offset ask(int parent)
{
    struct tf_clock_offset best = {.error_ns = UINT64_MAX};
    for (int i = 0; i < EXCHANGES; i++) {
        uint64_t before = tf_monotonic_ns();
        put(0, parent);
        uint64_t theirs = get(parent), half = (tf_monotonic_ns() - before + 1) / 2;
        if (half < best.error_ns)
            best = (struct tf_clock_offset){before + half, (int64_t)(theirs - before - half), half};
    }
    best.error_ns += get(parent);
    return best;
}

static struct tf_clock_offset measure(void)
{
    struct tf_clock_offset offset = {tf_monotonic_ns(), 0, 0};
    if (one_clock)
        return offset;
    if (leaders != MPI_COMM_NULL) {
        int rank, ranks;
        PMPI(Comm_rank)(leaders, &rank);
        PMPI(Comm_size)(leaders, &ranks);
        for (int step = 1; step < ranks; step *= 2)
            if (rank < step && rank + step < ranks)
                answer(rank + step, offset);
            else if (rank >= step && rank < 2 * step)
                offset = ask(rank - step);
    }
    TF_MPI_GENTLY(Ibcast, &offset, sizeof offset, MPI_BYTE, 0, domain);
    return offset;
}

static int64_t hash_domain(const struct tf_clock *clock)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) + clock->source;
    for (const char *letter = clock->domain; *letter; letter++)
        hash = (hash ^ (uint8_t)*letter) * UINT64_C(0x100000001b3);
    return (int64_t)((hash ^ hash >> 32) >> 2);
}

void tf_mpi_clocks_start(MPI_Comm comm, struct tf_clock *clock)
{
    int64_t hash = hash_domain(clock), least[] = {hash, -hash};
    TF_MPI_GENTLY(Iallreduce, MPI_IN_PLACE, least, 2, MPI_INT64_T, MPI_MIN, comm);
    one_clock = least[0] == -least[1];
    if (!one_clock) {
        /* A colour has 31 bits, and among thousands of hosts two may share those. */
        MPI_Comm similar;
        PMPI(Comm_split)(comm, (int)(hash & INT_MAX), 0, &similar);
        PMPI(Comm_split)(similar, (int)(hash >> 31), 0, &domain);
        PMPI(Comm_free)(&similar);
        int rank;
        PMPI(Comm_rank)(domain, &rank);
        PMPI(Comm_split)(comm, rank == 0 ? 0 : MPI_UNDEFINED, 0, &leaders);
    }
    clock->offsets[0] = measure();
}

void tf_mpi_clocks_finish(struct tf_clock *clock)
{
    clock->offsets[1] = measure();
    if (one_clock)
        return;
    PMPI(Comm_free)(&domain);
    if (leaders != MPI_COMM_NULL)
        PMPI(Comm_free)(&leaders);
}
