#include "commands/report/html/lanes.h"

#include <stdlib.h>

#define MOST_LANES 4096U

struct ranked_lane {
    uint32_t location, rank, thread;
};

/* Low threads first. Among those come the ranks that a high power of two divides, so that any
 * number of lanes spreads evenly over the job. */
static int by_priority(const void *left, const void *right)
{
    const struct ranked_lane *a = left, *b = right;
    TF_ORDER_BY(a->thread, b->thread);
    TF_ORDER_BY((b->rank & -b->rank) - 1, (a->rank & -a->rank) - 1);
    TF_ORDER_BY(a->location, b->location);
    return 0;
}

static int by_place(const void *left, const void *right)
{
    const struct ranked_lane *a = left, *b = right;
    TF_ORDER_BY(a->rank, b->rank);
    TF_ORDER_BY(a->thread, b->thread);
    TF_ORDER_BY(a->location, b->location);
    return 0;
}

static bool can_have_lane(const struct tf_archive *archive,
                          const struct tf_archive_location *location)
{
    /* A slice keeps all ranks, with one event each at least, and a call takes two. */
    bool empty = location->events < 2 && archive->events > archive->locations.count;
    return location->type != OTF2_LOCATION_TYPE_METRIC && !empty;
}

struct tf_lanes tf_lanes_new(const struct tf_archive *archive)
{
    size_t all = archive->locations.count;
    struct ranked_lane *candidates = tf_allocate(all, sizeof *candidates);
    struct tf_lanes lanes = {.archive = archive,
                             .locations = tf_allocate(all, sizeof(uint32_t)),
                             .lanes = tf_allocate(all, sizeof(uint32_t))};
    for (uint32_t i = 0; i < all; i++) {
        const struct tf_archive_location *location = &archive->locations.at[i];
        lanes.lanes[i] = TF_NONE;
        if (can_have_lane(archive, location))
            candidates[lanes.threads++] = (struct ranked_lane){i, location->rank, location->thread};
    }
    lanes.count = lanes.threads < MOST_LANES ? lanes.threads : MOST_LANES;
    tf_sort(candidates, lanes.threads, sizeof *candidates, by_priority);
    tf_sort(candidates, lanes.count, sizeof *candidates, by_place);
    for (uint32_t lane = 0; lane < lanes.count; lane++) {
        lanes.locations[lane] = candidates[lane].location;
        lanes.lanes[candidates[lane].location] = lane;
    }
    free(candidates);
    return lanes;
}

void tf_lanes_add(struct tf_lanes *lanes, uint32_t rank, uint32_t thread)
{
    for (uint32_t i = 0; i < lanes->archive->locations.count; i++) {
        const struct tf_archive_location *location = &lanes->archive->locations.at[i];
        if (location->rank == rank && location->thread == thread && lanes->lanes[i] == TF_NONE &&
            can_have_lane(lanes->archive, location)) {
            lanes->locations[lanes->count] = i;
            lanes->lanes[i] = lanes->count++;
            return;
        }
    }
}

void tf_lanes_free(struct tf_lanes *lanes)
{
    free(lanes->locations);
    free(lanes->lanes);
}
