#include "analysis/collectives.h"

/* Only what the MPI standard implies: with counts that vary, or across an intercommunicator, a
 * member may need nothing from the last to arrive. */
struct tf_dependence tf_collective_dependence(const struct tf_archive *archive,
                                              const struct tf_participant *members, size_t count)
{
    struct tf_dependence dependence = {.only = TF_NONE};
    const struct tf_participant *last = members, *last_sender = NULL, *root = NULL;
    if (archive->comms.at[members->comm].groups[1] != TF_NONE)
        return dependence;
    for (const struct tf_participant *member = members; member < members + count; member++) {
        if (member->first.time > last->first.time)
            last = member;
        if (member->bytes && (!last_sender || member->first.time > last_sender->first.time))
            last_sender = member;
        if (member->self == member->peer)
            root = member;
    }
    switch (members->operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        dependence.barrier = true;
        dependence.awaited = last;
        break;
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        dependence.awaited = last_sender;
        break;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        dependence.awaited = root;
        break;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        dependence.awaited = last_sender;
        dependence.only = members->peer;
        break;
    default:
        break;
    }
    return dependence;
}

const struct tf_participant *tf_awaited(const struct tf_dependence *dependence,
                                        const struct tf_participant *member)
{
    bool needs = (dependence->barrier || member->receives) &&
                 (dependence->only == TF_NONE || dependence->only == member->self);
    return needs && member != dependence->awaited ? dependence->awaited : NULL;
}
