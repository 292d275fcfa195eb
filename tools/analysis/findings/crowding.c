#include "analysis/findings/crowding.h"

#include <stdlib.h>

/* As the recorder's. */
#define CPUS 4096U

struct cpu_set {
    uint64_t words[CPUS / 64];
};

static struct cpu_set set_of(const struct tf_profile_binding *binding)
{
    struct cpu_set set = {{0}};
    for (char *list = binding->cpus; *list >= '0' && *list <= '9'; list += *list == ',') {
        uint64_t cpu = strtoull(list, &list, 10);
        for (uint64_t end = *list == '-' ? strtoull(list + 1, &list, 10) : cpu;
             cpu <= end && cpu < CPUS; cpu++)
            set.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
    return set;
}

static uint32_t size_of(struct cpu_set set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < CPUS / 64; i++)
        count += (uint32_t)__builtin_popcountll(set.words[i]);
    return count;
}

static struct cpu_set both(struct cpu_set one, struct cpu_set other)
{
    for (size_t i = 0; i < CPUS / 64; i++)
        one.words[i] |= other.words[i];
    return one;
}

uint32_t tf_cpus_in(const struct tf_profile_binding *binding)
{
    return size_of(set_of(binding));
}

struct tf_crowding tf_crowding_of(const struct tf_profile *profile,
                                  const struct tf_profile_rank *rank,
                                  const struct tf_profile_binding *binding)
{
    struct cpu_set own = set_of(binding), used = own;
    struct tf_crowding crowding = {.cpus = size_of(own), .other = TF_NONE};
    TF_EACH (neighbour, profile->ranks) {
        if (neighbour->missing || neighbour->node != rank->node)
            continue;
        uint32_t threads_before = crowding.threads;
        TF_EACH (other, neighbour->machine.bindings) {
            /* A thread that was bound anew has a binding of either time. */
            if (other->ran + other->waited <
                (binding->ran + binding->waited) / binding->threads / 4)
                continue;
            struct cpu_set set = set_of(other);
            used = both(used, set);
            crowding.host_threads += other->threads;
            if (size_of(both(own, set)) > crowding.cpus)
                continue;
            crowding.threads += other->threads;
            crowding.ran += other->ran;
            crowding.waited += other->waited;
        }
        crowding.ranks += crowding.threads > threads_before;
        if (crowding.threads > threads_before && neighbour != rank && crowding.other == TF_NONE)
            crowding.other = (uint32_t)(neighbour - profile->ranks.at);
        crowding.host_ranks++;
        crowding.host_ran += neighbour->machine.ran;
    }
    crowding.host_cpus = size_of(used);
    return crowding;
}
