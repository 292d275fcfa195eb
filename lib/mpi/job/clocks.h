/* Measures how far each host's clock is from that of rank 0. One rank measures for all that read
 * the same clock. These ranks form a binomial tree, so it takes log2(hosts) rounds. */
#ifndef TF_MPI_JOB_CLOCKS_H
#define TF_MPI_JOB_CLOCKS_H

#include "image/format.h"
#include "mpi/library/library.h"

/* Both are collective over `comm`. The first sets clock->offsets[0]; the second sets
 * offsets[which], and may improve the one before. */
void tf_mpi_clocks_start(MPI_Comm comm, struct tf_clock *clock);
void tf_mpi_clocks_measure(struct tf_clock_offset offsets[2], unsigned which);

#endif
