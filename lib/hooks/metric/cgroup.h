/* The limits that the host and the process's cgroup set, in either version of cgroups. */
#ifndef TF_HOOKS_METRIC_CGROUP_H
#define TF_HOOKS_METRIC_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that the process could be bound to, as "0-3,8". False if that is not known. */
bool tf_cgroup_cpus(char *list, size_t size);

struct tf_memory_left {
    bool is_known;
    bool by_cgroup; /* that has less left than the host */
    uint64_t bytes;
};

struct tf_memory_left tf_memory_left(void);

#endif
