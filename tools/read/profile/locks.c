#include "read/profile/locks.h"

#include <math.h>

static void read_place(const struct tf_profile *profile, uint32_t *place, const json_t *regions)
{
    size_t depth = 0;
    TF_EACH_ITEM (region, regions)
        if (depth < TF_LOCK_DEPTH && (size_t)json_integer_value(region) < profile->functions.count)
            place[depth++] = (uint32_t)json_integer_value(region);
    while (depth < TF_LOCK_DEPTH)
        place[depth++] = TF_NONE;
}

/* Sets when it was seen in the profile's part, and returns that part's share of it. */
static double read_spans(const struct tf_profile *profile, struct tf_profile_contention *entry,
                         const json_t *times)
{
    double all = 0, inside = 0;
    for (size_t i = 0; i + 1 < json_array_size(times); i += 2) {
        double start = json_number_value(json_array_get(times, i));
        double end = json_number_value(json_array_get(times, i + 1));
        double from = fmax(start, (double)profile->part.from);
        double to = fmin(end, (double)profile->part.to);
        all += fmax(0, end - start);
        if (to <= from)
            continue;
        if (inside <= 0)
            entry->from = from;
        entry->to = to;
        inside += to - from;
    }
    return inside > 0 ? inside / all : 0;
}

void tf_profile_read_locks(const struct tf_profile *profile, struct tf_profile_rank *rank,
                           const json_t *source)
{
    double all = 0, inside = 0;
    TF_EACH_ITEM (item, json_object_get(source, "locks")) {
        struct tf_profile_contention entry = {.is_brief =
                                                  json_is_true(json_object_get(item, "brief")),
                                              .has_ended = tf_json_count(item, "ended") > 0};
        for (unsigned kind = 0; kind < TF_LOCK_KIND_N; kind++)
            if (strcmp(tf_json_text(item, "kind"), tf_lock_kind_name(kind)) == 0)
                entry.kind = kind;
        read_place(profile, entry.waiter, json_object_get(item, "waiter"));
        read_place(profile, entry.holder, json_object_get(item, "holder"));
        double share = read_spans(profile, &entry, json_object_get(item, "spans_ns"));
        double wait = (double)tf_json_count(item, "wait_ns");
        entry.wait = share * wait;
        entry.delay = share * (double)tf_json_count(item, "delay_ns");
        entry.sightings = share * (double)tf_json_count(item, "sightings");
        if (entry.kind != TF_LOCK_OPENMP)
            all += wait, inside += entry.wait;
        if (entry.wait > 0)
            *TF_APPEND(rank->contentions) = entry;
    }
    TF_EACH_ITEM (thread, json_object_get(source, "threads"))
        rank->threads.at[thread_index].lock_wait =
            all > 0 ? (double)tf_json_count(thread, "lock_wait_ns") * inside / all : 0;
}
