/* The OpenMP hooks' share in the normal end. */
#ifndef TF_HOOKS_OPENMP_SETTLE_H
#define TF_HOOKS_OPENMP_SETTLE_H

/* Takes idle workers out of the last barrier of a region that is over, and completes its team. */
void tf_openmp_settle(void);

#endif
