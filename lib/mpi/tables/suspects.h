/* The calls that can put the ranks' sequence numbers out of step: those that bypass the layer, and
 * those that fail. They are noted here so that the flush, if it finds the numbers out of step, can
 * name them. The caller does not have the lock. */
#ifndef TF_MPI_TABLES_SUSPECTS_H
#define TF_MPI_TABLES_SUSPECTS_H

/* Warns of the functions that the program imports in a way that bypasses the layer. */
void tf_mpi_warn_of_bypasses(void);

enum tf_mpi_failure {
    TF_MPI_REFUSED,   /* for its arguments: it has done nothing */
    TF_MPI_TRUNCATED, /* it has taken its message all the same */
    TF_MPI_BROKEN,    /* somewhere on its way */
};

enum tf_mpi_failure tf_mpi_classify(int error);

/* The same for the error that the current call returns, and notes its function if need be. */
__attribute__((cold)) enum tf_mpi_failure tf_mpi_note_failure(int error);

#endif
