#include "mpi/tables/suspects.h"

#include <fnmatch.h>
#include <stdio.h>

#include "mpi/call/call.h"
#include "mpi/tables/memory.h"

/* Of suspects with the same concerns. A warning has no room for more, and a library that bypasses
 * the layer may import hundreds. */
#define MAX_ALIKE 4U

#define MESSAGES (TF_MPI_SENDS | TF_MPI_RECEIVES)

/* By name, since the layer may not have been built with the function. The first match counts. */
static unsigned concerns_of(const char *function)
{
    static const struct {
        const char *pattern;
        unsigned concerns;
    } rules[] = {
        {"*_@(P@(send|recv)_init|?(I)neighbor_*|Reduce_local|Test_cancelled)?(_c)", 0},
        {"*sendrecv*", MESSAGES},
        {"*send*", TF_MPI_SENDS},
        {"*@(recv|mprobe)*", TF_MPI_RECEIVES},
        {"MPI_Cancel", MESSAGES},
        {"MPI_Start*", MESSAGES | TF_MPI_COLLECTS},
        {"MPI_@(Wait*|Test*|Request_free)", TF_MPI_COMPLETES},
        {"*@(barrier|bcast|gather|scatter|reduce|alltoall|scan)*", TF_MPI_COLLECTS},
        {"*_@(errhandler|keyval)", 0},
        {"*@(comm|cart|graph)_@(?(i)dup|split|create|sub|merge|shrink)*", TF_MPI_CONSTRUCTS}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (fnmatch(rules[i].pattern, function, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
            return rules[i].concerns;
    return 0;
}

static void add_suspect(const char *function, unsigned concerns, bool failed)
{
    static uint8_t alike[2][2 * TF_MPI_CONSTRUCTS];
    struct tf_mpi_suspect draft = {.concerns = (uint8_t)concerns, .failed = failed};
    snprintf(draft.name, sizeof draft.name, "%s", function);
    tf_mpi_lock();
    if (!failed)
        tf_mpi.counts->bypassed |= concerns;
    uint64_t hash = tf_mpi_hash(tf_hash_text(TF_HASH_SEED, function), failed);
    struct tf_mpi_interned *stored =
        alike[failed][concerns] < MAX_ALIKE ? tf_mpi_intern(hash, &draft, sizeof draft) : NULL;
    if (stored && !stored->counter++) {
        struct tf_mpi_suspect *suspect = (struct tf_mpi_suspect *)stored->data;
        tf_table_publish(&tf_mpi.counts->suspects, suspect, &suspect->next);
        alike[failed][concerns]++;
    }
    tf_mpi_unlock();
}

void tf_mpi_note_bypass(const char *function)
{
    unsigned concerns = concerns_of(function);
    if (concerns && tf_mpi.section)
        add_suspect(function, concerns, false);
}

enum tf_mpi_failure tf_mpi_classify(int error)
{
    int class_ = MPI_ERR_UNKNOWN;
    PMPI(Error_class)(error, &class_);
    switch (class_) {
    case MPI_ERR_BUFFER:
    case MPI_ERR_COUNT:
    case MPI_ERR_TYPE:
    case MPI_ERR_TAG:
    case MPI_ERR_COMM:
    case MPI_ERR_RANK:
    case MPI_ERR_REQUEST:
    case MPI_ERR_ROOT:
    case MPI_ERR_GROUP:
    case MPI_ERR_OP:
    case MPI_ERR_TOPOLOGY:
    case MPI_ERR_DIMS:
    case MPI_ERR_ARG:
    case MPI_ERR_INFO:
        return TF_MPI_REFUSED;
    case MPI_ERR_TRUNCATE:
        return TF_MPI_TRUNCATED;
    default:
        return TF_MPI_BROKEN;
    }
}

enum tf_mpi_failure tf_mpi_note_failure(int error)
{
    enum tf_mpi_failure failure = tf_mpi_classify(error);
    const char *function = tf_mpi_descriptions[tf_mpi_outer.id].profiling_name + 1;
    unsigned concerns = tf_mpi.section ? concerns_of(function) : 0;
    /* A collective that is refused here may have gone ahead on other ranks. */
    if (concerns && (failure == TF_MPI_BROKEN || concerns >= TF_MPI_COLLECTS))
        add_suspect(function, concerns, true);
    return failure;
}
