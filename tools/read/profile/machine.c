#include "read/profile/machine.h"

#include <math.h>
#include <stdlib.h>

#include "read/summary/json.h"

/* As if it had also been seen runnable for this long, so that a few looks prove little. */
#define PRIOR_NS 10e6

static double amount_at(const json_t *array, size_t index)
{
    return fmax(0, json_number_value(json_array_get(array, index)));
}

static double amount(const json_t *object, const char *key)
{
    return (double)tf_json_count(object, key);
}

static double runnable_share(const json_t *seen)
{
    return 1 - amount_at(seen, 0) / (amount_at(seen, 0) + amount_at(seen, 1) + PRIOR_NS);
}

static void read_slots(double slots[TF_MACHINE_SLOTS], const json_t *source)
{
    for (size_t i = 0; i < TF_MACHINE_SLOTS; i++)
        slots[i] = amount_at(source, i);
}

static bool read_site(struct tf_profile_site *site, const json_t *source, size_t functions)
{
    const char *kind = tf_json_text(source, "kind");
    site->kind = strcmp(kind, "files") == 0           ? TF_SITE_FILES
                 : strcmp(kind, "workers_files") == 0 ? TF_SITE_WORKERS_FILES
                 : strcmp(kind, "memory") == 0        ? TF_SITE_MEMORY
                                                      : TF_SITE_NONE;
    site->samples = tf_json_count(source, "samples");
    site->blocked = amount(source, "blocked_ns");
    site->call = tf_copy_text(tf_json_text(source, "call"));
    site->file = tf_copy_text(tf_json_text(source, "file"));
    read_slots(site->slots, json_object_get(source, "slots"));
    TF_EACH_ITEM (function, json_object_get(source, "stack")) {
        if ((uint64_t)json_integer_value(function) >= functions)
            return false;
        *TF_APPEND(site->stack) = (uint32_t)json_integer_value(function);
    }
    return true;
}

bool tf_profile_read_machine(struct tf_profile_machine *machine, const json_t *source,
                             size_t functions)
{
    const json_t *left = json_object_get(source, "memory_left");
    const json_t *data = json_object_get(source, "data_bytes");
    *machine = (struct tf_profile_machine){
        .is_known = json_is_object(source),
        .runnable_useful = runnable_share(json_object_get(source, "seen_useful_ns")),
        .runnable_waiting = runnable_share(json_object_get(source, "seen_waiting_ns")),
        .cpus = (uint32_t)tf_json_count(source, "cpus"),
        .busy = amount(source, "busy_ns"),
        .idle = amount(source, "idle_ns"),
        .stolen = amount(source, "stolen_ns"),
        .ran = amount(source, "ran_ns"),
        .bytes_left = amount(left, "bytes"),
        .bytes_left_time = amount(left, "time_ns"),
        .limited_by_cgroup = strcmp(tf_json_text(left, "in"), "cgroup") == 0,
        .file_calls = amount(source, "file_calls"),
        .file_bytes = amount(source, "file_bytes"),
        .slots_from = amount(source, "slots_from_ns"),
        .slot_length = fmax(1, amount(source, "slot_ns")),
        .slot_count = (uint32_t)fmin((double)json_array_size(data), TF_MACHINE_SLOTS)};
    read_slots(machine->data_bytes, data);
    TF_EACH_ITEM (binding, json_object_get(source, "bindings"))
        *TF_APPEND(machine->bindings) =
            (struct tf_profile_binding){tf_copy_text(tf_json_text(binding, "cpus")),
                                        (uint32_t)tf_json_count(binding, "threads"),
                                        amount(binding, "ran_ns"),
                                        amount(binding, "waited_ns"),
                                        amount(binding, "most_ran_ns"),
                                        amount(binding, "most_waited_ns")};
    TF_EACH_ITEM (site, json_object_get(source, "sites"))
        if (!read_site(TF_APPEND(machine->sites), site, functions))
            return false;
    return true;
}

void tf_profile_machine_free(struct tf_profile_machine *machine)
{
    TF_EACH (binding, machine->bindings)
        free(binding->cpus);
    TF_EACH (site, machine->sites) {
        free(site->stack.at);
        free(site->call);
        free(site->file);
    }
    free(machine->bindings.at);
    free(machine->sites.at);
}
