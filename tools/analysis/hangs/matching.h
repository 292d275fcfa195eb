/* Matches the open operations of all ranks, as MPI would. */
#ifndef TF_HANGS_MATCHING_H
#define TF_HANGS_MATCHING_H

#include "analysis/hangs/standstill.h"

/* Fills in the ranks' needs and strays, and the meetings. */
void tf_match_open_operations(struct tf_standstill *job);

#endif
