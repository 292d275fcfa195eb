/* receives POOL ROUNDS
 *
 * Keeps a pool of receives posted, and sends itself messages for them. For each round, it prints
 * the CPU time in ns of a message with 8 receives, traced and not, and the same with 800. */
#define _GNU_SOURCE 1
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bare.h"

#define MOST 800
#define MESSAGES 2400

struct library {
    __typeof__(&MPI_Send) send;
    __typeof__(&MPI_Irecv) irecv;
    __typeof__(&MPI_Wait) wait;
    __typeof__(&MPI_Cancel) cancel;
};

static const struct pool {
    const char *name;
    int source;
    bool own_tags, first_takes_any, backwards, cancels, threads;
} pools[] = {{"one-tag", .source = MPI_ANY_SOURCE},
             {"own-tags", .source = MPI_ANY_SOURCE, .own_tags = true},
             {"behind-a-wildcard", .first_takes_any = true},
             {"backwards", .source = MPI_ANY_SOURCE, .backwards = true},
             {"backwards-with-threads", .source = MPI_ANY_SOURCE, .backwards = true,
              .threads = true},
             {"cancelled", .cancels = true}},
  *pool = pools;

static MPI_Request requests[MOST];

static void post(const struct library *mpi, int i)
{
    static int in[MOST];
    bool any = pool->first_takes_any && i == 0;
    int tag = pool->own_tags ? i : 0;
    mpi->irecv(&in[i], 1, MPI_INT, any ? MPI_ANY_SOURCE : pool->source, any ? MPI_ANY_TAG : tag,
               MPI_COMM_WORLD, &requests[i]);
}

static void send_for(const struct library *mpi, int i)
{
    if (pool->cancels)
        mpi->cancel(&requests[i]);
    else
        mpi->send(&i, 1, MPI_INT, 0, pool->own_tags ? i : 0, MPI_COMM_WORLD);
}

/* Each receive is posted again as soon as it is complete, or with `backwards` once all are. */
static void go_round(const struct library *mpi, int size, bool again)
{
    for (int i = 0; pool->backwards && i < size; i++)
        send_for(mpi, i);
    for (int i = 0; i < size; i++) {
        if (!pool->backwards)
            send_for(mpi, i);
        mpi->wait(&requests[pool->backwards ? size - 1 - i : i], MPI_STATUS_IGNORE);
        if (again && !pool->backwards)
            post(mpi, i);
    }
    for (int i = 0; again && pool->backwards && i < size; i++)
        post(mpi, i);
}

static double time_messages(const struct library *mpi, int size)
{
    double start = now(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < size; i++)
        post(mpi, i);
    for (int left = MESSAGES / size; left--;)
        go_round(mpi, size, left);
    return (now(CLOCK_THREAD_CPUTIME_ID) - start) / MESSAGES;
}

int main(int argc, char **argv)
{
    while (strcmp(pool->name, argv[1]) != 0)
        pool++;
    int level;
    MPI_Init_thread(&argc, &argv, pool->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    const struct library traced = {MPI_Send, MPI_Irecv, MPI_Wait, MPI_Cancel},
                         bare = {BARE(Send), BARE(Irecv), BARE(Wait), BARE(Cancel)};
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        for (int size = 8; size <= MOST; size *= 100) {
            printf("%f ", time_messages(&traced, size));
            printf("%f ", time_messages(&bare, size));
        }
        printf("\n");
    }
    return MPI_Finalize();
}
