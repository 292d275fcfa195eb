/* Rank discovery under Open MPI, in PMIx. It interposes the fence that collects the ranks'
 * addresses in MPI_Init, and puts our key just before it.
 *
 * Linking libpmix and calling PMIx_Put before MPI_Init would not do. Which libpmix Open MPI uses is
 * not known until it calls it. And only the fence's arguments tell whether all keys get collected:
 * if not, a missing key would say nothing of its rank. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/job/discovery.h"
#include "mpi/library/library.h"
#include "runtime/mpi_library.h"

#define KEY "tracefit.layer"

/* Of the PMIx standard's ABI, which pmix.h would only be needed for. */
#define RANK_WILDCARD (UINT32_MAX - 1)
enum { TYPE_UNDEF = 0, TYPE_BOOL = 1, SCOPE_GLOBAL = 3 };

struct pmix_process {
    char job[256];
    uint32_t rank;
};

struct value {
    uint16_t type;
    union {
        bool flag;
        uint64_t largest[3];
    };
};

struct info {
    char key[512];
    uint32_t flags;
    struct value value;
};

typedef int fence_function(const struct pmix_process *, size_t, const struct info *, size_t, void *,
                           void *);
typedef int put_function(uint8_t, const char *, struct value *);
typedef int commit_function(void);
typedef int get_function(const struct pmix_process *, const char *, const struct info *, size_t,
                         struct value **);

static bool is_expected;  /* MPI is being started through the layer */
static get_function *get; /* once our key is put */
static struct pmix_process peer;

static bool is_whole_job(const struct pmix_process *processes, size_t count)
{
    return !processes || !count || (count == 1 && processes->rank == RANK_WILDCARD);
}

static bool collects(const struct info *infos, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(infos[i].key, "pmix.collect") == 0)
            return infos[i].value.type == TYPE_UNDEF || infos[i].value.flag;
    return false;
}

/* A rank that announces itself has to come to the layer's MPI_Init. The fence may come before that,
 * from an MPI_Session_init that a layer built for MPI 3 does not wrap. */
static bool will_join(void)
{
    struct tf_dynamic mpi;
    return tf_find_mpi_library(&mpi) &&
           (is_expected || (MPI_VERSION < 4 && tf_dynamic_symbol(&mpi, "PMPI_Session_init"))) &&
           tf_mpi_library_fits();
}

static void announce(tf_code *fence)
{
    const char *job = getenv("PMIX_NAMESPACE");
    struct tf_dynamic pmix;
    if (!job || !will_join() || !tf_dynamic_at((uintptr_t)fence, &pmix))
        return;
    put_function *put = (put_function *)tf_dynamic_address(&pmix, "PMIx_Put");
    commit_function *commit = (commit_function *)tf_dynamic_address(&pmix, "PMIx_Commit");
    snprintf(peer.job, sizeof peer.job, "%s", job);
    if (put && commit &&
        put(SCOPE_GLOBAL, KEY, &(struct value){.type = TYPE_BOOL, .flag = true}) == 0 &&
        commit() == 0)
        get = (get_function *)tf_dynamic_address(&pmix, "PMIx_Get");
}

TF_EXPORT fence_function interposed_fence;
TF_MPI_UNLINKABLE(interposed_fence, "PMIx_Fence_nb");

int interposed_fence(const struct pmix_process *processes, size_t count, const struct info *infos,
                     size_t info_count, void *callback, void *context)
{
    static tf_code *next;
    if (!TF_ACQUIRE(next))
        TF_RELEASE(next, tf_mpi_find("PMIx_Fence_nb"));
    if (!get && is_whole_job(processes, count) && collects(infos, info_count))
        announce(next);
    return ((fence_function *)next)(processes, count, infos, info_count, callback, context);
}

/* Open MPI 4 is about to load the component that calls PMIx. That has to find the interposer even
 * if the layer came with a plugin of the program, so the layer is made global. */
void tf_mpi_discovery_announce(void)
{
    is_expected = true;
    struct tf_dynamic self;
    if (tf_dynamic_at((uintptr_t)&peer, &self))
        dlopen(self.info.dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

bool tf_mpi_discovery_works(void)
{
    return get;
}

bool tf_mpi_rank_has_layer(int rank)
{
    /* The local server has all that the fence collected, and is not to wait for more. */
    static const struct info immediate = {"pmix.immediate", 0, {.type = TYPE_BOOL, .flag = true}};
    struct value *value = NULL;
    peer.rank = (uint32_t)rank;
    bool found = get(&peer, KEY, &immediate, 1, &value) == 0;
    free(value);
    return found;
}
