/* All that the code in functions.ini may use. */
#ifndef TF_RECORD_MPI_WRAPPERS_H
#define TF_RECORD_MPI_WRAPPERS_H

#include "record/mpi/job.h"
#include "runtime/rescue.h"

#endif
