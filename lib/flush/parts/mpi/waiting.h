/* Writes what a rank that did not finish was waiting for (image/waiting.h) into the profile. */
#ifndef TF_FLUSH_PARTS_MPI_WAITING_H
#define TF_FLUSH_PARTS_MPI_WAITING_H

#include "flush/parts/mpi/channels.h"

/* Adds the field `waiting` to the rank's open object. */
void tf_waiting_write(struct tf_flush *flush, const struct tf_channels *channels,
                      struct tf_json *json);

#endif
