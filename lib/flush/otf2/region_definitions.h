/* Defines the regions in the archive as Score-P does, since readers go by that: Scalasca knows an
 * MPI function by the source file "MPI", and an OpenMP construct by its canonical name. */
#ifndef TF_FLUSH_OTF2_REGION_DEFINITIONS_H
#define TF_FLUSH_OTF2_REGION_DEFINITIONS_H

#include "flush/state/state.h"

/* The names that are not among tf_flush.strings get the ids from `first_name` on. */
void tf_define_region_names(struct tf_flush *flush, OTF2_StringRef first_name);
void tf_define_regions(struct tf_flush *flush, OTF2_StringRef first_name);

#endif
