/* Explicit tasks on libgomp. Each gets a body of ours, and a header in front of its data that leads
 * to the program's body. */
#ifndef TF_HOOKS_OPENMP_GOMP_TASKS_H
#define TF_HOOKS_OPENMP_GOMP_TASKS_H

#include "hooks/openmp/gomp/call.h"

tf_gomp_handler tf_gomp_task, tf_gomp_taskloop;

#endif
