/* What a rank had of its machine: "machine" in profile.jsonl. docs/formats.md describes the fields.
 * All is of the whole run, and zero in a trace without it. */
#ifndef TF_PROFILE_MACHINE_H
#define TF_PROFILE_MACHINE_H

#include <jansson.h>

#include "common/memory.h"
#include "image/machine.h"

struct tf_profile_site {
    enum tf_site_kind kind;
    TF_ARRAY(uint32_t) stack; /* functions, the innermost first */
    uint64_t samples;
    double blocked;
    char *call, *file;
    double slots[TF_MACHINE_SLOTS];
};

struct tf_profile_binding {
    char *cpus;
    uint32_t threads;
    double ran, waited, most_ran, most_waited;
};

struct tf_profile_machine {
    bool is_known;
    /* The share of the main thread's useful time in which it was not blocked, and of the rest. */
    double runnable_useful, runnable_waiting;
    uint32_t cpus;
    double busy, idle, stolen, ran;
    TF_ARRAY(struct tf_profile_binding) bindings;
    double bytes_left, bytes_left_time;
    bool limited_by_cgroup;
    double file_calls, file_bytes;
    double slots_from, slot_length;
    uint32_t slot_count;
    double data_bytes[TF_MACHINE_SLOTS];
    TF_ARRAY(struct tf_profile_site) sites;
};

/* `source` may be null. False if it names a function that is not below `functions`. */
bool tf_profile_read_machine(struct tf_profile_machine *machine, const json_t *source,
                             size_t functions);
void tf_profile_machine_free(struct tf_profile_machine *machine);

#endif
