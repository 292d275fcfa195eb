/* The communicators of one image, and their definitions in the archive. */
#ifndef TF_FLUSH_PARTS_MPI_COMMS_H
#define TF_FLUSH_PARTS_MPI_COMMS_H

#include "flush/state/part.h"
#include "image/mpi.h"

/* Its groups are checked: every member is a rank of the job. */
struct tf_comm {
    uint64_t id;
    const struct tf_mpi_group *group;
    const struct tf_mpi_group *peers; /* `group`, unless it is an intercommunicator */
    uint64_t parent;                  /* 1 + its serial, which is lower than this one's; or 0 */
    uint64_t lineage;                 /* see TF_COMM_LINEAGE */
    uint32_t rank;                    /* this process's */
    tf_ref name;
    uint64_t name_time;
    bool used; /* only these, and their ancestors, are defined */
    bool is_shared;
    uint32_t index;       /* in tf_comms.shared */
    OTF2_CommRef archive; /* after tf_comms_unify */
};

struct tf_comms {
    struct tf_comm world;
    struct tf_table own; /* by serial */
    uint64_t sampling;   /* a mask of ids: see tf_comms_sample */
    struct tf_table groups, shared;
    uint32_t first_group, first_comm;
};

/* Null, and noted as damage, unless every member is a rank of the job. */
const struct tf_mpi_group *tf_read_group(struct tf_flush *flush, uint64_t ref);

void tf_comms_start(struct tf_comms *comms, struct tf_flush *flush);
void tf_comms_add(struct tf_comms *comms, struct tf_flush *flush, const struct tf_record *record);

/* Definitions take memory, most of all on rank 0. For an image with more `records` of them than
 * the limit, this forgets those that were added. From then on, tf_comms_add takes the later
 * communicators only if the low bits of their id are 0, on which all members agree. */
#define TF_MAX_COMM_RECORDS 16384U
void tf_comms_sample(struct tf_comms *comms, struct tf_flush *flush, uint64_t records);

/* Or null. The pointer is good until the next tf_comms_add. */
struct tf_comm *tf_comms_find(struct tf_comms *comms, uint64_t serial);

static inline bool tf_is_inter(const struct tf_comm *comm)
{
    return comm->peers != comm->group;
}

/* The world rank at the other end of a send or a receive. */
static inline uint32_t tf_peer_of(const struct tf_comm *comm, const struct tf_record *endpoint)
{
    return tf_mpi_member(comm->peers, (uint32_t)endpoint->fields[TF_ENDPOINT_PEER]);
}

/* Collective. */
void tf_comms_unify(struct tf_comms *comms, struct tf_flush *flush);

void tf_comms_define(const struct tf_comms *comms, struct tf_flush *flush,
                     enum tf_definitions which);
void tf_comms_free(struct tf_comms *comms);

#endif
