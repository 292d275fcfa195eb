#include "read/archive/foreign.h"

#include <stdlib.h>
#include <string.h>

#include "settings/text.h"

static bool disclaims(const struct tf_archive *archive, const char *property)
{
    char *value = tf_archive_property(archive, property);
    bool is_false = value && strcasecmp(value, "false") == 0;
    free(value);
    return is_false;
}

void tf_foreign_tolerate(struct tf_archive *archive)
{
    bool *tolerated = archive->faults.tolerated;
    tf_faults_tolerate_harmless(&archive->faults);
    tolerated[TF_FAULT_UNMATCHED] = tolerated[TF_FAULT_REQUEST] = tolerated[TF_FAULT_SIZE] =
        tolerated[TF_FAULT_COLLECTIVE] = disclaims(archive, "OTF2::MPI_COMMUNICATION_COMPLETE");
    tolerated[TF_FAULT_TEAM] = disclaims(archive, "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE");
    tolerated[TF_FAULT_LOCK] = disclaims(archive, "OTF2::THREAD_LOCK_EVENT_COMPLETE");
}

/* EZTrace calls every region a user's function. APEX knows no roles. */
static void classify(struct tf_archive_region *region)
{
    const char *name = region->name;
    if (region->role != OTF2_REGION_ROLE_FUNCTION ||
        (region->paradigm != OTF2_PARADIGM_USER && region->paradigm != OTF2_PARADIGM_OPENMP))
        return;
    if (tf_starts_with(name, "MPI_") ||
        (tf_starts_with(name, "mpi_") && name[strlen(name) - 1] == '_')) {
        region->paradigm = OTF2_PARADIGM_MPI;
    } else if (tf_starts_with(name, "OpenMP ")) {
        region->paradigm = OTF2_PARADIGM_OPENMP;
        if (strcasestr(name, "barrier"))
            region->role = OTF2_REGION_ROLE_BARRIER;
    }
}

static int by_meaning(const struct tf_archive_region *a, const struct tf_archive_region *b)
{
    TF_ORDER_BY(a->line, b->line);
    TF_ORDER_BY(a->paradigm, b->paradigm);
    TF_ORDER_BY(a->role, b->role);
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->file, b->file);
}

static int by_meaning_and_index(const void *left, const void *right)
{
    const struct tf_archive_region *a = left, *b = right;
    int order = by_meaning(a, b);
    TF_ORDER_BY(order, 0);
    TF_ORDER_BY(a->first, b->first);
    return 0;
}

void tf_foreign_unify_regions(struct tf_archive *archive)
{
    size_t count = archive->regions.count;
    struct tf_archive_region *sorted = tf_allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        classify(&archive->regions.at[i]);
        sorted[i] = archive->regions.at[i];
    }
    tf_sort(sorted, count, sizeof *sorted, by_meaning_and_index);
    for (size_t i = 1, first = 0; i < count; i++) {
        if (by_meaning(&sorted[first], &sorted[i]) != 0)
            first = i;
        archive->regions.at[sorted[i].first].first = sorted[first].first;
    }
    free(sorted);
}
