/* Takes a TF_KIND_FUSED record apart. Its fields beyond its count are zero. */
#ifndef TF_FLUSH_PARTS_MPI_FUSED_H
#define TF_FLUSH_PARTS_MPI_FUSED_H

#include "image/mpi.h"

/* `which` is TF_FUSED_FIRST or TF_FUSED_SECOND. */
static inline bool tf_fused_has(const struct tf_record *fused, enum tf_fused_field which)
{
    return fused->fields[TF_FUSED_FIELD(which, TF_ENDPOINT_NUMBER)];
}

/* Only sets the fields up to TF_ENDPOINT_CHECKSUM. */
void tf_fused_endpoint(const struct tf_record *fused, enum tf_fused_field which,
                       struct tf_record *endpoint);

void tf_fused_become_call(struct tf_record *fused);

#endif
