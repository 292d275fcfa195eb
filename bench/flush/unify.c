/* Unifies the names of simulated ranks and funnels their locations to rank 0, as a flush does.
 * Prints the CPU seconds of all ranks together, the seconds along the longest chain of ranks that
 * wait for each other, the bytes of rank 0's tables, and the ranks that rank 0 talked to.
 *
 *     unify RANKS */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "flush/collective/ranks.h"
#include "flush/collective/tree.h"

/* Each rank has the common names, and some of the rare ones. */
#define COMMON_NAMES 40U
#define RARE_NAMES 5000U
#define RARE_NAMES_PER_RANK 10U
#define RANKS_PER_HOST 128U
#define STACK_SIZE ((size_t)1 << 16)

/* Keeps the time that a rank would have if all ran at once on a network that costs nothing. */
struct timed {
    struct tf_transport outer;
    struct tf_transport *inner;
    double now, resumed;
};

static struct {
    double longest_chain;
    size_t root_bytes;
    uint64_t root_peers; /* one bit for each power of two */
    uint32_t locations;
    bool failed;
} result;

static double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void send_timed(struct tf_transport *self, uint32_t to, const void *data, size_t size)
{
    struct timed *timed = (struct timed *)self;
    timed->now += seconds(CLOCK_THREAD_CPUTIME_ID) - timed->resumed;
    timed->inner->send(timed->inner, to, &timed->now, sizeof timed->now);
    timed->inner->send(timed->inner, to, data, size);
    timed->resumed = seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void receive_timed(struct tf_transport *self, uint32_t from, void *data, size_t size)
{
    struct timed *timed = (struct timed *)self;
    double sent;
    timed->now += seconds(CLOCK_THREAD_CPUTIME_ID) - timed->resumed;
    timed->inner->receive(timed->inner, from, &sent, sizeof sent);
    timed->inner->receive(timed->inner, from, data, size);
    if (sent > timed->now)
        timed->now = sent;
    if (self->rank == 0)
        result.root_peers |= from;
    timed->resumed = seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void add_name(struct tf_table *table, const char *prefix, uint32_t number)
{
    char name[64];
    tf_table_add(table, name, (size_t)snprintf(name, sizeof name, "%s_%u", prefix, number));
}

static size_t release(struct tf_table *table)
{
    size_t bytes = table->entries.capacity + table->keys.capacity + table->values.capacity +
                   table->slot_count * sizeof *table->slots;
    tf_table_free(table);
    return bytes;
}

static void count_location(void *unused, const void *location, size_t size)
{
    (void)unused, (void)location, (void)size;
    result.locations++;
}

static void run_rank(struct tf_transport *transport, void *unused)
{
    (void)unused;
    uint32_t rank = transport->rank;
    struct timed timed = {{rank, transport->ranks, send_timed, receive_timed, false},
                          transport,
                          0,
                          seconds(CLOCK_THREAD_CPUTIME_ID)};
    struct tf_tree tree = {&timed.outer, rank, transport->ranks, false};
    struct tf_table names = {0}, hosts = {0};
    for (uint32_t i = 0; i < COMMON_NAMES; i++)
        add_name(&names, "solver::common_function", i);
    for (uint32_t i = 0; i < RARE_NAMES_PER_RANK; i++)
        add_name(&names, "solver::rare_function", (rank * 7 + i * 131) % RARE_NAMES);
    add_name(&hosts, "node", rank / RANKS_PER_HOST);
    tf_unify(&tree, &names, NULL);
    tf_unify(&tree, &hosts, NULL);

    uint64_t location[3] = {rank, tf_table_id(&names, 0), tf_table_id(&hosts, 0)};
    size_t bytes = release(&names) + release(&hosts);
    struct tf_funnel funnel = {&tree, count_location, NULL, {0}};
    tf_funnel_put(&funnel, location, sizeof location);
    tf_funnel_close(&funnel);
    result.failed |= tree.failed;
    if (rank == 0) {
        result.root_bytes = bytes;
        result.longest_chain = timed.now + seconds(CLOCK_THREAD_CPUTIME_ID) - timed.resumed;
    }
}

int main(int argc, char **argv)
{
    uint32_t ranks = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    if (!ranks || !tf_run_ranks(ranks, STACK_SIZE, run_rank, NULL) || result.failed ||
        result.locations != ranks)
        return 1;
    printf("%f %f %zu %d\n", seconds(CLOCK_PROCESS_CPUTIME_ID), result.longest_chain,
           result.root_bytes, __builtin_popcountll(result.root_peers));
    return 0;
}
