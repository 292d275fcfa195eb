#include "flush/job/paths.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/sorted.h"

/* How far up a path is searched by is_inside_same_region. */
#define MAX_SEARCH 256U

static const struct tf_path *path_at(const struct tf_paths *paths, uint32_t position)
{
    return (const struct tf_path *)(paths->flush->image.bytes + paths->refs[position]);
}

static bool is_caller(const struct tf_paths *paths, const struct tf_path *path)
{
    const struct tf_region *region =
        paths->has_callers ? TF_IMAGE_AT(&paths->flush->image, path->region, struct tf_region)
                           : NULL;
    return region && region->class_ == TF_CLASS_SAMPLE;
}

static int by_ref(const void *a, const void *b, void *refs)
{
    tf_ref x = ((const tf_ref *)refs)[*(const uint32_t *)a];
    tf_ref y = ((const tf_ref *)refs)[*(const uint32_t *)b];
    return tf_compare(x, y);
}

static void list_paths(struct tf_paths *paths, const struct tf_location *location)
{
    struct tf_flush *flush = paths->flush;
    struct tf_list list = TF_LIST(flush, location->thread->paths, struct tf_path);
    paths->refs = list.refs;
    paths->by_ref = tf_flush_alloc(flush, list.count, sizeof *paths->by_ref);
    bool sorted = true;
    for (uint32_t i = 0; paths->by_ref && i < list.count; i++) {
        const struct tf_path *path = path_at(paths, i);
        if (!path->region) {
            paths->root = list.refs[i];
            if (location->kind == TF_THREAD_PROGRAM)
                paths->vacant_ns = tf_duration_ns(&flush->time, path->inclusive);
            paths->outside_ns += tf_duration_ns(&flush->time, path->exclusive);
        } else if (tf_region_use_at(flush, path->region)) {
            paths->has_callers |=
                location->kind == TF_THREAD_PROGRAM &&
                TF_IMAGE_AT(&flush->image, path->region, struct tf_region)->class_ ==
                    TF_CLASS_SAMPLE;
            sorted &= !paths->count || paths->refs[paths->count - 1] < list.refs[i];
            paths->by_ref[paths->count] = paths->count;
            paths->refs[paths->count++] = list.refs[i];
        }
    }
    if (!sorted)
        qsort_r(paths->by_ref, paths->count, sizeof *paths->by_ref, by_ref, paths->refs);
}

void tf_paths_open_with_callers(struct tf_paths *paths, struct tf_flush *flush,
                                const struct tf_location *location)
{
    const struct tf_thread *thread = location->thread;
    *paths = (struct tf_paths){.flush = flush, .open = {.value_size = sizeof(uint64_t)}};
    list_paths(paths, location);
    if (location->kind != TF_THREAD_PROGRAM)
        return;

    uint64_t now = thread->now > location->start ? thread->now : location->start;
    paths->last_ticks = location->end > now ? location->end - now : 0;
    TF_FOR_EACH_FRAME(frame, &flush->image, thread)
    {
        uint64_t offset = tf_image_offset(&flush->image, frame->path);
        uint64_t start = tf_clamp_ticks(&flush->time, frame->start);
        uint32_t index = tf_table_add(&paths->open, &offset, sizeof offset);
        *(uint64_t *)tf_table_value(&paths->open, index) +=
            location->end > start ? location->end - start : 0;
        if (!paths->top)
            paths->top = offset;
    }
    if (!paths->top)
        paths->outside_ns += tf_duration_ns(&flush->time, paths->last_ticks);
    flush->tree.failed |= paths->open.failed;
}

/* The position in `merged` of the path that this one is added to. */
static uint32_t merge(struct tf_table *merged, const struct tf_path_totals *path, tf_ref region)
{
    uint32_t key[] = {path->parent, region, path->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT)};
    uint32_t position = tf_table_add(merged, key, sizeof key);
    struct tf_path_totals *sum = tf_table_value(merged, position);
    sum->region = path->region;
    sum->parent = path->parent;
    sum->flags |= path->flags;
    sum->calls += path->calls;
    sum->inclusive_ns += path->inclusive_ns;
    sum->exclusive_ns += path->exclusive_ns;
    return position;
}

void tf_paths_open(struct tf_paths *paths, struct tf_flush *flush,
                   const struct tf_location *location)
{
    tf_paths_open_with_callers(paths, flush, location);
    if (!paths->has_callers)
        return;
    struct tf_table merged = {.value_size = sizeof(struct tf_path_totals)};
    uint32_t *positions = tf_flush_alloc(flush, paths->count, sizeof *positions);
    for (uint32_t i = 0; positions && i < paths->count; i++) {
        struct tf_path_totals path = tf_paths_get(paths, i);
        path.parent = path.parent == TF_NONE ? TF_NONE : positions[path.parent];
        positions[i] =
            path.is_caller ? path.parent : merge(&merged, &path, path_at(paths, i)->region);
    }
    free(positions);
    tf_paths_close(paths);
    paths->refs = paths->by_ref = NULL;
    paths->merged = merged;
    paths->count = merged.count;
    flush->tree.failed |= merged.failed;
}

void tf_paths_close(struct tf_paths *paths)
{
    free(paths->refs);
    free(paths->by_ref);
    tf_table_free(&paths->open);
    tf_table_free(&paths->merged);
}

/* The position of the path at this offset in the image, or TF_NONE. */
static uint32_t position_of(const struct tf_paths *paths, uint64_t offset)
{
    for (uint32_t low = 0, high = paths->count; low < high;) {
        uint32_t middle = low + (high - low) / 2, position = paths->by_ref[middle];
        if (paths->refs[position] == offset)
            return position;
        if (paths->refs[position] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return TF_NONE;
}

static uint32_t parent_of(const struct tf_paths *paths, uint32_t position)
{
    const struct tf_path *path = path_at(paths, position);
    uint32_t parent = path->flags & TF_PATH_FLAT ? TF_NONE : position_of(paths, path->parent);
    return parent < position ? parent : TF_NONE;
}

/* Two functions can be one region, and one can call the other: a deleting destructor does. To the
 * user, that is recursion. */
static bool is_inside_same_region(const struct tf_paths *paths, uint32_t parent, uint32_t index)
{
    for (unsigned i = 0; i < MAX_SEARCH && parent != TF_NONE; i++) {
        const struct tf_path *above = path_at(paths, parent);
        if (tf_region_use_at(paths->flush, above->region)->index == index &&
            !is_caller(paths, above))
            return true;
        parent = parent_of(paths, parent);
    }
    return false;
}

struct tf_path_totals tf_paths_get(const struct tf_paths *paths, uint32_t position)
{
    TF_ASSERT(position < paths->count);
    if (paths->merged.count)
        return *(const struct tf_path_totals *)tf_table_value(&paths->merged, position);
    const struct tf_timebase *time = &paths->flush->time;
    const struct tf_path *path = path_at(paths, position);
    uint64_t offset = paths->refs[position];
    uint32_t open = tf_table_find(&paths->open, &offset, sizeof offset);
    uint64_t open_ticks =
        open == TF_NONE ? 0 : *(const uint64_t *)tf_table_value(&paths->open, open);
    struct tf_path_totals totals = {
        .region = tf_region_use_at(paths->flush, path->region),
        .parent = parent_of(paths, position),
        .flags = (path->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT)) |
                 (open == TF_NONE ? 0 : TF_PATH_OPEN),
        .is_caller = is_caller(paths, path),
        .calls = path->calls,
        .inclusive_ns = tf_duration_ns(time, path->inclusive + open_ticks),
        .exclusive_ns =
            tf_duration_ns(time, path->exclusive + (offset == paths->top ? paths->last_ticks : 0)),
    };
    if (totals.region->shared && is_inside_same_region(paths, totals.parent, totals.region->index))
        totals.flags |= TF_PATH_RECURSIVE;
    return totals;
}

static void sum_location(struct tf_flush *flush, struct tf_location *location)
{
    struct tf_paths paths;
    tf_paths_open(&paths, flush, location);
    location->outside_ns = paths.outside_ns;
    location->has_callers = paths.has_callers;
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        struct tf_region_totals *totals = tf_totals_of(flush, path.region->index);
        const struct tf_region_value *value = tf_table_value(&flush->regions, path.region->index);
        totals->calls += path.calls;
        totals->exclusive_ns += path.exclusive_ns;
        if (!(path.flags & TF_PATH_RECURSIVE))
            totals->inclusive_ns += path.inclusive_ns;
        if (!path.region->mpi_setup)
            location->activity_ns[value->activity] += path.exclusive_ns;
        location->uses_openmp |= path.region->class_ == TF_CLASS_OPENMP;
    }
    tf_paths_close(&paths);
}

void tf_paths_sum(struct tf_flush *flush)
{
    for (uint32_t i = 0; i < flush->location_count; i++)
        if (tf_has_calls(flush->locations[i].kind))
            sum_location(flush, &flush->locations[i]);
    tf_release_image(flush);
}
