/* Which CPUs the process's threads are bound to, how long they ran and waited there, and how busy
 * the CPUs were that the process could have had. */
#ifndef TF_HOOKS_METRIC_CPUS_H
#define TF_HOOKS_METRIC_CPUS_H

#include "image/machine.h"

/* At start-up. */
void tf_cpus_start(struct tf_machine *machine);

/* Adds what has happened since the last survey. With `anew`, all up to now is forgotten. */
void tf_cpus_survey(struct tf_machine *machine, bool anew);

#endif
