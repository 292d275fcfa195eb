/* The tables of image/locks.h in the profile. */
#include <stdlib.h>

#include "flush/job/clock.h"
#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/locks.h"

/* Keeps a damaged image's numbers within what JSON readers take. */
#define MOST_NS (UINT64_C(1) << 56)

static void write_place(struct tf_flush *flush, struct tf_json *json, const char *key,
                        const struct tf_lock_place *place)
{
    tf_json_open(json, key, '[');
    for (unsigned i = 0; i < TF_LOCK_DEPTH; i++) {
        const struct tf_region_use *use = tf_region_use_at(flush, place->functions[i]);
        if (use)
            tf_json_uint(json, NULL, use->id);
    }
    tf_json_close(json, ']');
}

static void write_spans(struct tf_flush *flush, struct tf_json *json, uint64_t slices,
                        uint64_t slice)
{
    /* Each bit that differs from the one before it begins or ends a span. */
    tf_json_open(json, "spans_ns", '[');
    for (unsigned i = 0, before = 0; i <= TF_LOCK_SLICES; i++) {
        unsigned bit = i < TF_LOCK_SLICES && (slices >> i & 1);
        uint64_t ticks = flush->image.header.clock.start.ticks + i * MIN(slice, MOST_NS);
        if (bit != before)
            tf_json_uint(json, NULL,
                         tf_job_ns(flush, MIN(MAX(ticks, flush->time.start), flush->time.end)));
        before = bit;
    }
    tf_json_close(json, ']');
}

static void write_contentions(struct tf_flush *flush, struct tf_json *json,
                              const struct tf_locks *locks)
{
    struct tf_list list = TF_LIST(flush, locks->contentions, struct tf_contention);
    tf_json_open(json, "locks", '[');
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_contention *entry =
            TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_contention);
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "kind", tf_lock_kind_name(entry->kind));
        write_place(flush, json, "waiter", &entry->waiter);
        write_place(flush, json, "holder", &entry->holder);
        tf_json_bool(json, "brief", entry->is_brief);
        tf_json_uint(json, "sightings", entry->sightings);
        tf_json_uint(json, "ended", entry->ended);
        tf_json_uint(json, "wait_ns", MIN(entry->wait_ns, MOST_NS));
        tf_json_uint(json, "delay_ns", MIN(entry->delay_ns, MOST_NS));
        write_spans(flush, json, entry->slices, locks->slice);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    free(list.refs);
}

static void write_wait(struct tf_flush *flush, struct tf_json *json, const struct tf_locks *locks,
                       const struct tf_location *location)
{
    struct tf_list list = TF_LIST(flush, locks->waiters, struct tf_lock_waiter);
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_lock_waiter *waiter =
            TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_lock_waiter);
        if (waiter->thread == location->index) {
            tf_json_uint(json, "lock_wait_ns", MIN(waiter->wait_ns, MOST_NS));
            break;
        }
    }
    free(list.refs);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)state;
    const struct tf_locks *locks =
        TF_IMAGE_AT(&flush->image, flush->image.header.sections[TF_SECTION_LOCKS], struct tf_locks);
    if (locks && place == TF_IN_PROFILE_RANK)
        write_contentions(flush, json, locks);
    else if (locks && place == TF_IN_PROFILE_THREAD)
        write_wait(flush, json, locks, &flush->locations[index]);
}

const struct tf_flush_part tf_lock_flush_part = {.add_json = add_json};
