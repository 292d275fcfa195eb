/* The first step of a flush: opens the image, and agrees with the other ranks on what the job was
 * and at which resolution it is written. */
#ifndef TF_FLUSH_JOB_JOB_H
#define TF_FLUSH_JOB_JOB_H

#include "flush/state/state.h"

/* Collective. Fills in the image, the locations, the time base, the cut and the job. */
void tf_job_open(struct tf_flush *flush);

/* Adds the names of the locations, and this process's place in the system tree. */
void tf_job_add_names(struct tf_flush *flush);

/* The key of a node of the system tree is its path from the host down, joined by this. */
#define TF_NODE_SEPARATOR '/'
#define TF_UNKNOWN_HOST "(unknown)"

#endif
