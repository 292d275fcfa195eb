/* The tables of `report --by rank`: each function's spread, and the traffic between ranks. */
#ifndef TF_REPORT_BY_RANK_H
#define TF_REPORT_BY_RANK_H

#include "read/profile/profile.h"

void tf_print_by_rank(const struct tf_profile *profile, bool all);

#endif
