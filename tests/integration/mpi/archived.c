/* What the archive says of collectives' bytes and of communicators' parents. For three ranks. */
#include "program.h"

static int out[64], in[64];

/* Rank 1 is the root. A block is two ints, or rank + 1; between two ranks, 1 + their sum. */
static void each_collective(int in_place)
{
    int counts[] = {1, 2, 3}, pairs[] = {1 + rank, 2 + rank, 3 + rank}, places[] = {0, 8, 16};
    int offsets[] = {0, 32, 64}, own = counts[rank];
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    void *all = in_place ? MPI_IN_PLACE : out, *root = rank == 1 ? all : out;
    MPI_Bcast(in, 2, MPI_INT, 1, WORLD);
    MPI_Gather(root, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    MPI_Gatherv(root, own, MPI_INT, in, counts, places, MPI_INT, 1, WORLD);
    MPI_Scatter(in, 2, MPI_INT, root, 2, MPI_INT, 1, WORLD);
    MPI_Scatterv(in, counts, places, MPI_INT, root, own, MPI_INT, 1, WORLD);
    MPI_Reduce(root, in, 2, MPI_INT, MPI_MAX, 1, WORLD);
    MPI_Allgather(all, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(all, own, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(all, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(all, pairs, places, MPI_INT, in, pairs, places, MPI_INT, WORLD);
    MPI_Alltoallw(all, pairs, offsets, types, in, pairs, offsets, types, WORLD);
    MPI_Allreduce(all, in, 2, MPI_INT, MPI_MAX, WORLD);
    MPI_Reduce_scatter(all, in, counts, MPI_INT, MPI_MAX, WORLD);
    MPI_Reduce_scatter_block(all, in, 2, MPI_INT, MPI_MAX, WORLD);
    MPI_Scan(all, in, 2, MPI_INT, MPI_MAX, WORLD);
    MPI_Exscan(all, in, 2, MPI_INT, MPI_MAX, WORLD);
}

static void volumes(void)
{
    each_collective((int)amount);
}

/* Ranks 0 and 2 are one group, and rank 1 is the other. */
static MPI_Comm make_intercomm(MPI_Comm over)
{
    MPI_Comm half, inter;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Intercomm_create(half, 0, rank ? over : MPI_COMM_NULL, rank % 2 ? 2 : 1, 0, &inter);
    return inter;
}

static void across(void)
{
    MPI_Comm inter = make_intercomm(WORLD);
    int root = rank == 1 ? MPI_ROOT : 0;
    MPI_Bcast(in, 2, MPI_INT, root, inter);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_MAX, root, inter);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, inter);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_MAX, inter);
}

static MPI_Comm named(MPI_Comm comm, const char *name)
{
    MPI_Comm_set_name(comm, name);
    return comm;
}

#define MAKE(label, name, ...) (MPI_##name(__VA_ARGS__, &made), named(made, label))

/* Those in between have no records, and are freed before their children are used `amount` times. */
static void family(void)
{
    MPI_Comm made, leaves[4];
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm copy = MAKE("copy", Comm_dup, WORLD);
    MPI_Comm backwards = MAKE("backwards", Comm_split, copy, 0, -rank);
    leaves[0] = MAKE("grid", Cart_create, backwards, 1, &ranks, (int[]){1}, 0);
    leaves[1] = MAKE("group", Comm_create_group, WORLD, all, 0);
    leaves[2] = MAKE("alone", Comm_dup, MPI_COMM_SELF);
    MPI_Comm inter = named(make_intercomm(copy), "inter");
    leaves[3] = MAKE("merged", Intercomm_merge, inter, rank % 2);
    MAKE("unused", Comm_dup, WORLD);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&backwards);
    MPI_Comm_free(&copy);
    for (int i = 0; i < 4 * amount; i++)
        MPI_Barrier(leaves[i % 4]);
}

/* Each is a copy of the last, which is then freed. */
static void dynasty(void)
{
    MPI_Comm last, next;
    MPI_Comm_dup(WORLD, &last);
    for (int i = 0; i < amount; i++, last = next) {
        MPI_Comm_dup(last, &next);
        MPI_Comm_free(&last);
    }
    MPI_Barrier(last);
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name, 0}
    static const struct test_case cases[] = {
        CASE(volumes), CASE(across), CASE(family), CASE(dynasty), {0}};
    return run_case(argc, argv, cases);
}
