#include "trace/slice/selection.h"

#include <stdlib.h>

#include "trace/archive/pairing.h"
#include "trace/base/bits.h"

struct pass {
    struct tf_selection *selection;
    struct tf_pairing *pairing;
    uint64_t next; /* the first bit that no event has */
};

bool tf_selects_location(const struct tf_selection *selection, uint32_t location)
{
    return tf_ranges_contain(&selection->ranks, selection->archive->locations.at[location].rank);
}

bool tf_selects_event(const struct tf_selection *selection, uint32_t location, uint64_t position)
{
    return tf_bits_have(selection->kept, selection->firsts[location] + position);
}

static void keep(struct tf_selection *selection, uint32_t location, uint64_t position)
{
    tf_bits_add(selection->kept, selection->firsts[location] + position);
}

static bool on_begin(void *self, uint32_t location)
{
    struct pass *pass = self;
    pass->selection->firsts[location] = pass->next;
    return tf_selects_location(pass->selection, location);
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct pass *pass = self;
    struct tf_selection *selection = pass->selection;
    if (event->position)
        pass->next = selection->firsts[event->location] + event->position + 1;
    if (event->kind == TF_EVENT_LEAVE) {
        const struct tf_open_call *call = &event->calls[event->depth - 1];
        if (event->time - call->start >= selection->min_duration && call->start <= selection->to &&
            event->time >= selection->from)
            keep(selection, event->location, call->position);
    }
    tf_pairing_add(pass->pairing, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    tf_pairing_end_location(((struct pass *)self)->pairing);
}

static bool can_stay(const struct tf_selection *selection, const struct tf_mark *mark)
{
    return mark->position && mark->time >= selection->from && mark->time <= selection->to &&
           (!mark->call || tf_selects_event(selection, mark->location, mark->call));
}

static void keep_whole(void *self, const struct tf_end *ends, size_t count)
{
    struct tf_selection *selection = self;
    for (size_t i = 0; i < count; i++)
        if (!can_stay(selection, &ends[i].first) || !can_stay(selection, &ends[i].last))
            return;
    for (size_t i = 0; i < count; i++) {
        keep(selection, ends[i].first.location, ends[i].first.position);
        keep(selection, ends[i].last.location, ends[i].last.position);
    }
}

static void on_message(void *self, const struct tf_end *send, const struct tf_end *receive)
{
    keep_whole(self, (struct tf_end[]){*send, *receive}, 2);
}

static void on_team(void *self, const struct tf_end *ends, size_t count)
{
    const struct tf_end *whole = &ends[count - 1];
    if (whole->last.time - whole->first.time >= ((struct tf_selection *)self)->min_duration)
        keep_whole(self, ends, count);
}

static void on_lock(void *self, const struct tf_end *held)
{
    on_team(self, held, 1);
}

void tf_select_events(struct tf_selection *selection)
{
    struct tf_archive *archive = selection->archive;
    struct pass pass = {.selection = selection, .pairing = tf_pairing_new(archive)};
    selection->kept = tf_bits_new();
    selection->firsts = tf_allocate(archive->locations.count, sizeof *selection->firsts);
    tf_events_read(archive, "selecting", &(struct tf_visitor){&pass, on_begin, on_event, on_end});
    /* Before pairing, to which the ranks that were left out look like faults. */
    tf_archive_warn(archive);
    tf_pairing_finish(pass.pairing,
                      &(struct tf_partners){selection, on_message, keep_whole, on_team, on_lock});
}

void tf_selection_free(struct tf_selection *selection)
{
    if (selection->kept)
        tf_bits_free(selection->kept);
    free(selection->firsts);
    tf_ranges_free(&selection->ranks);
}
