/* The list of flush parts, for the driver alone. See state/part.h. */
#ifndef TF_FLUSH_PART_LIST_H
#define TF_FLUSH_PART_LIST_H

#include "flush/state/part.h"

extern const struct tf_flush_part *const tf_flush_parts[];
extern const unsigned tf_flush_part_count;

#endif
