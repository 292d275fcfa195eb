#include "flush/parts/mpi/fused.h"

void tf_fused_endpoint(const struct tf_record *fused, enum tf_fused_field which,
                       struct tf_record *endpoint)
{
    uint64_t flags = which == TF_FUSED_FIRST ? fused->fields[TF_FUSED_FLAGS] : TF_FUSED_SENDS;
    bool sends = flags & TF_FUSED_SENDS, blocks = !(flags & TF_ENDPOINT_REQUEST);

    /* A blocking message is a point in time: the start of its send, or the end of its receive. */
    endpoint->end = blocks && sends ? fused->end - fused->span : fused->end;
    endpoint->span = blocks ? 0 : fused->span;
    endpoint->kind = sends ? TF_KIND_SEND : TF_KIND_RECEIVE;
    endpoint->count = TF_ENDPOINT_CHECKSUM + 1;
    endpoint->fields[TF_ENDPOINT_FLAGS] = flags & (TF_ENDPOINT_REQUEST | TF_ENDPOINT_INEXACT);
    endpoint->fields[TF_ENDPOINT_COMM] = fused->fields[TF_FUSED_COMM];
    for (unsigned field = TF_ENDPOINT_PEER; field <= TF_ENDPOINT_CHECKSUM; field++)
        endpoint->fields[field] = fused->fields[TF_FUSED_FIELD(which, field)];
}

void tf_fused_become_call(struct tf_record *fused)
{
    uint64_t *field = fused->fields;
    const uint64_t call[] = {field[TF_FUSED_REGION],
                             TF_ATTRIBUTE_PEER,
                             field[TF_FUSED_WORLD_RANK],
                             TF_ATTRIBUTE_TAG,
                             field[TF_FUSED_FIELD(TF_FUSED_FIRST, TF_ENDPOINT_TAG)],
                             TF_ATTRIBUTE_BYTES,
                             field[TF_FUSED_FIELD(TF_FUSED_FIRST, TF_ENDPOINT_BYTES)]};
    fused->kind = TF_KIND_CALL;
    fused->count = sizeof call / sizeof *call;
    for (unsigned i = 0; i < sizeof call / sizeof *call; i++)
        field[i] = call[i];
}
