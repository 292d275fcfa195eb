/* The table of image/machine.h, as "machine" in each rank's line of the profile. */
#include <stdlib.h>
#include <string.h>

#include "flush/job/clock.h"
#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/machine.h"

#define MOST_CALLERS 24U

/* A damaged image can hold any float. */
static uint64_t whole(float value)
{
    return value > 0 && value < 1e18F ? (uint64_t)value : 0;
}

static void write_slots(struct tf_json *json, const char *key, const float *slots, uint32_t count)
{
    tf_json_open(json, key, '[');
    for (uint32_t i = 0; i < count; i++)
        tf_json_uint(json, NULL, whole(slots[i]));
    tf_json_close(json, ']');
}

static void write_text(struct tf_json *json, const char *key, const char *bytes, size_t size)
{
    char text[sizeof(struct tf_site)] = "";
    memcpy(text, bytes, size);
    tf_json_string(json, key, text);
}

static void write_function(struct tf_flush *flush, struct tf_json *json, tf_ref region)
{
    const struct tf_region_use *use = tf_region_use_at(flush, region);
    if (use)
        tf_json_uint(json, NULL, use->id);
}

static void write_site(struct tf_flush *flush, struct tf_json *json, const struct tf_site *site,
                       uint32_t slots)
{
    static const char *const kinds[] = {"", "files", "workers_files", "memory"};
    if (site->kind == TF_SITE_NONE || site->kind >= TF_SITE_KIND_N)
        return;
    tf_json_open(json, NULL, '{');
    tf_json_string(json, "kind", kinds[site->kind]);
    tf_json_open(json, "stack", '[');
    for (unsigned i = 0; i < TF_SITE_FRAMES; i++)
        write_function(flush, json, site->frames[i]);
    const struct tf_path *path = TF_IMAGE_AT(&flush->image, site->anchor, struct tf_path);
    for (unsigned i = 0; path && i < MOST_CALLERS; i++) {
        write_function(flush, json, path->region);
        path = TF_IMAGE_AT(&flush->image, path->flags & TF_PATH_FLAT ? 0 : path->parent,
                           struct tf_path);
    }
    tf_json_close(json, ']');
    tf_json_uint(json, "samples", site->samples);
    if (site->kind != TF_SITE_MEMORY) {
        tf_json_uint(json, "blocked_ns", whole(site->blocked_ns));
        write_text(json, "call", site->call, sizeof site->call);
        write_text(json, "file", site->file, sizeof site->file);
    }
    write_slots(json, "slots", site->slots, slots);
    tf_json_close(json, '}');
}

static void write_sites(struct tf_flush *flush, struct tf_json *json,
                        const struct tf_machine *machine)
{
    uint64_t start = tf_clamp_ticks(&flush->time, flush->image.header.clock.start.ticks);
    uint64_t count = (flush->time.end - start) / (machine->slot_ticks ?: 1) + 1;
    uint32_t slots = (uint32_t)(count < TF_MACHINE_SLOTS ? count : TF_MACHINE_SLOTS);
    tf_json_uint(json, "slots_from_ns", tf_job_ns(flush, start));
    tf_json_uint(json, "slot_ns", tf_duration_ns(&flush->time, machine->slot_ticks));
    write_slots(json, "data_bytes", machine->data_bytes, slots);
    struct tf_list list = TF_LIST(flush, machine->sites, struct tf_site);
    tf_json_open(json, "sites", '[');
    for (uint32_t i = 0; i < list.count; i++)
        write_site(flush, json, TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_site), slots);
    tf_json_close(json, ']');
    free(list.refs);
}

static void write_bindings(struct tf_flush *flush, struct tf_json *json, tf_ref head)
{
    struct tf_list list = TF_LIST(flush, head, struct tf_cpu_binding);
    tf_json_open(json, "bindings", '[');
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_cpu_binding *binding =
            TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_cpu_binding);
        if (!binding->threads)
            continue;
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "cpus", tf_image_text(&flush->image, binding->cpus));
        tf_json_uint(json, "threads", binding->threads);
        tf_json_uint(json, "ran_ns", binding->ran);
        tf_json_uint(json, "waited_ns", binding->waited);
        tf_json_uint(json, "most_ran_ns", binding->most_ran);
        tf_json_uint(json, "most_waited_ns", binding->most_waited);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    free(list.refs);
}

static void write_seen(struct tf_json *json, const char *key, const uint64_t seen[2])
{
    tf_json_open(json, key, '[');
    tf_json_uint(json, NULL, seen[0]);
    tf_json_uint(json, NULL, seen[1]);
    tf_json_close(json, ']');
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)state, (void)index;
    tf_ref ref = place == TF_IN_PROFILE_RANK ? flush->image.header.sections[TF_SECTION_MACHINE] : 0;
    const struct tf_machine *machine = TF_IMAGE_AT(&flush->image, ref, struct tf_machine);
    if (!machine)
        return;
    tf_json_open(json, "machine", '{');
    write_seen(json, "seen_useful_ns", machine->seen_useful);
    write_seen(json, "seen_waiting_ns", machine->seen_waiting);
    tf_json_uint(json, "cpus", machine->cpus);
    tf_json_uint(json, "busy_ns", machine->busy);
    tf_json_uint(json, "idle_ns", machine->idle);
    tf_json_uint(json, "stolen_ns", machine->stolen);
    tf_json_uint(json, "ran_ns", machine->ran);
    write_bindings(flush, json, machine->bindings);
    if (machine->bytes_left_time) {
        tf_json_open(json, "memory_left", '{');
        tf_json_uint(json, "bytes", machine->bytes_left);
        tf_json_uint(json, "time_ns", tf_job_ns(flush, machine->bytes_left_time));
        tf_json_string(json, "in", machine->limited_by_cgroup ? "cgroup" : "host");
        tf_json_close(json, '}');
    }
    tf_json_uint(json, "file_calls", machine->file_calls);
    tf_json_uint(json, "file_bytes", machine->file_bytes);
    write_sites(flush, json, machine);
    tf_json_close(json, '}');
}

const struct tf_flush_part tf_machine_flush_part = {.add_json = add_json};
