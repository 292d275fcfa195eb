/* What the launcher of a parallel job (mpirun, mpiexec, srun) tells and does before MPI_Init. */
#ifndef TF_PROCESS_LAUNCHER_H
#define TF_PROCESS_LAUNCHER_H

#include <stdbool.h>

/* 0 without a launcher. */
unsigned tf_launcher_rank(void);

bool tf_launcher_has_other_ranks(void);

/* Whether the whole job ends if this rank calls tf_launcher_abort and exits. */
bool tf_launcher_ends_job(void);

/* Just before a process exits that has not reached MPI_Init, where the others would wait for it. */
void tf_launcher_abort(int status);

#endif
