#include "read/profile/drawn.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "read/archive/events.h"

#define ANY_SAMPLES "Samples of "
#define REPEATED (TF_NONE - 1) /* in place of a function */
#define OF_THREAD "Samples of thread "

/* A thread with so many paths gets no more sampled ones. Their time stays with the caller. */
#define MOST_PATHS 32768U

bool tf_holds_samples(const struct tf_archive *archive, const struct tf_archive_location *location)
{
    return archive->ours && location->thread &&
           strncmp(location->name, ANY_SAMPLES, strlen(ANY_SAMPLES)) == 0;
}

bool tf_is_beside_a_thread(const struct tf_archive *archive,
                           const struct tf_archive_location *location)
{
    return tf_holds_samples(archive, location) &&
           strncmp(location->name, OF_THREAD, strlen(OF_THREAD)) == 0;
}

uint32_t tf_sampled_thread(const struct tf_archive *archive,
                           const struct tf_archive_location *location)
{
    return tf_is_beside_a_thread(archive, location)
               ? (uint32_t)strtoul(location->name + strlen(OF_THREAD), NULL, 10)
               : TF_NONE;
}

struct drawn_reader {
    const struct tf_archive *archive;
    const struct tf_profile_part *part;
    const struct tf_ranges *ranks;
    struct tf_map locations; /* by rank and thread */
    tf_drawn_changes *all, *changes;
    bool has_hooks; /* some functions were measured */
};

/* Nothing is drawn for a sample in MPI, which stands for the computing around that too. Without
 * hooks no function has that time, so the stack before the gap goes on through it. */
static void close_gap(tf_drawn_changes *changes, uint64_t time)
{
    uint64_t left = changes->count ? changes->at[changes->count - 1].time : 0;
    for (size_t i = changes->count; i-- > 0;) {
        if (changes->at[i].function != TF_NONE || changes->at[i].time != left)
            break;
        changes->at[i].time = time;
    }
}

static bool on_begin(void *self, uint32_t index)
{
    struct drawn_reader *reader = self;
    const struct tf_archive_location *location = &reader->archive->locations.at[index];
    if (!tf_is_beside_a_thread(reader->archive, location) ||
        (reader->ranks && !tf_ranges_contain(reader->ranks, location->rank)))
        return false;
    uint32_t thread = tf_sampled_thread(reader->archive, location);
    uint32_t beside = tf_map_get(&reader->locations, tf_pair(location->rank, thread));
    if (beside == TF_NONE)
        return false;
    reader->changes = &reader->all[beside];
    return true;
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct drawn_reader *reader = self;
    const struct tf_profile_part *part = reader->part;
    tf_drawn_changes *changes = reader->changes;
    if (event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE)
        return NULL;
    /* Older archives also draw functions that the thread's own location has. Only what is inside
     * those counts. */
    bool repeats = reader->archive->regions.at[event->ref].paradigm != OTF2_PARADIGM_SAMPLING;
    uint64_t time = tf_archive_since(reader->archive, event->time);
    time = MIN(MAX(time, part->from), part->to) - part->from;
    /* Threads that had one location in turn can have several of samples. */
    struct tf_drawn_change last =
        changes->count ? changes->at[changes->count - 1] : (struct tf_drawn_change){0, TF_NONE};
    time = MAX(time, last.time);
    bool enters = event->kind == TF_EVENT_ENTER;
    if (enters && event->depth == 1 && !reader->has_hooks)
        close_gap(changes, time);
    /* What takes no time, such as all that is outside the part, takes no memory. */
    if (!enters && last.function != TF_NONE && last.time == time) {
        changes->count--;
        return NULL;
    }
    uint32_t entered = repeats ? REPEATED : event->ref;
    *TF_APPEND(*changes) = (struct tf_drawn_change){time, enters ? entered : TF_NONE};
    return NULL;
}

tf_drawn_changes *tf_drawn_read(struct tf_archive *archive, const struct tf_profile_part *part,
                                const struct tf_ranges *ranks)
{
    struct drawn_reader reader = {archive, part, ranks,
                                  .all = tf_allocate(archive->locations.count, sizeof *reader.all)};
    TF_EACH (region, archive->regions)
        reader.has_hooks |= region->paradigm == OTF2_PARADIGM_COMPILER;
    bool any = false;
    TF_EACH (location, archive->locations) {
        any |= tf_is_beside_a_thread(archive, location);
        if (!tf_holds_samples(archive, location) && location->type == OTF2_LOCATION_TYPE_CPU_THREAD)
            tf_map_put(&reader.locations, tf_pair(location->rank, location->thread),
                       (uint32_t)(location - archive->locations.at));
    }
    if (any)
        tf_events_read(archive, "reading samples",
                       &(struct tf_visitor){&reader, on_begin, on_event, NULL});
    tf_map_free(&reader.locations);
    return reader.all;
}

void tf_drawn_free(const struct tf_archive *archive, tf_drawn_changes *all)
{
    for (size_t i = 0; i < archive->locations.count; i++)
        free(all[i].at);
    free(all);
}

void tf_drawn_start(struct tf_drawn_cursor *cursor, const tf_drawn_changes *changes)
{
    cursor->changes = changes;
    cursor->next = cursor->stack.count = 0;
}

uint64_t tf_drawn_seek(struct tf_drawn_cursor *cursor, uint64_t from, uint64_t to)
{
    const tf_drawn_changes *changes = cursor->changes;
    if (cursor->next && changes->at[cursor->next - 1].time > from)
        tf_drawn_start(cursor, changes);
    for (; cursor->next < changes->count; cursor->next++) {
        const struct tf_drawn_change *change = &changes->at[cursor->next];
        if (change->time > from) {
            to = MIN(change->time, to);
            break;
        }
        if (change->function != TF_NONE)
            *TF_APPEND(cursor->stack) = change->function;
        else if (cursor->stack.count)
            cursor->stack.count--;
    }
    cursor->first = cursor->stack.count;
    while (cursor->first && cursor->stack.at[cursor->first - 1] != REPEATED)
        cursor->first--;
    return to;
}

static uint32_t sampled_path(struct tf_profile_thread *thread, struct tf_map *known,
                             uint32_t parent, uint32_t function)
{
    uint32_t index = tf_map_get(known, tf_pair(parent, function));
    if (index != TF_NONE || thread->paths.count >= MOST_PATHS)
        return index;
    uint32_t above = parent;
    while (above != TF_NONE && thread->paths.at[above].function != function)
        above = thread->paths.at[above].parent;
    tf_map_put(known, tf_pair(parent, function), (uint32_t)thread->paths.count);
    *TF_APPEND(thread->paths) = (struct tf_profile_path){
        .parent = parent,
        .function = function,
        .flags = TF_NODE_SAMPLED | TF_ESTIMATED_TIMES | (above == TF_NONE ? 0 : TF_PATH_RECURSIVE)};
    return (uint32_t)thread->paths.count - 1;
}

uint64_t tf_drawn_graft(struct tf_drawn_cursor *cursor, struct tf_profile_thread *thread,
                        struct tf_map *known, uint32_t parent, uint64_t from, uint64_t to)
{
    uint64_t given = 0;
    for (uint64_t end; from < to; from = end) {
        end = tf_drawn_seek(cursor, from, to);
        uint32_t path = parent;
        for (size_t i = cursor->first; i < cursor->stack.count; i++) {
            uint32_t callee = sampled_path(thread, known, path, cursor->stack.at[i]);
            if (callee == TF_NONE)
                break;
            thread->paths.at[path = callee].inclusive += end - from;
        }
        if (path != parent) {
            thread->paths.at[path].exclusive += end - from;
            given += end - from;
        }
    }
    return given;
}
