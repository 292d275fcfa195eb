/* In MPI_Finalize: accounts for the receives that are still posted and the messages that nobody
 * received, so that the flush can tell those from calls that bypassed the layer. */
#ifndef TF_MPI_JOB_PENDING_H
#define TF_MPI_JOB_PENDING_H

/* Once all ranks have stopped communicating, and while MPI still works. Without it, the flush takes
 * the counts for those of a job that was cut off. */
void tf_mpi_count_pending(void);

#endif
