/* Finds a traced process for one that may be its launcher. */
#ifndef TF_CTL_LAUNCHER_H
#define TF_CTL_LAUNCHER_H

#include <sys/types.h>

/* The nearest of `pid` and its descendants on this host that is an MPI rank; else the nearest that
 * is traced; else `pid`. */
pid_t tf_find_rank(pid_t pid);

#endif
