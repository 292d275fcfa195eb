#include "flush/otf2/events.h"

#include <stdlib.h>

#include "arch/compiler.h"
#include "base/assert.h"
#include "flush/containers/heap.h"
#include "flush/job/regions.h"
#include "flush/otf2/order.h"
#include "flush/state/part.h"
#include "image/detail.h"

/* No record has this kind: it stands for the moment at which the buffer was full. */
#define KIND_FULL 0U

/* The tf_priority.order of a record that follows the Leave of its tick. */
#define AFTER_LEAVE (UINT64_MAX - 1)

#define PLAIN_CALLS 128U

struct open_call {
    uint64_t end, end_ns;
    OTF2_RegionRef region;
    bool cut_off;
};

/* A call without attributes, ready to be written: see look_up_plain_calls. */
struct plain_call {
    struct open_call open;
    uint64_t start, start_ns;
    struct tf_region_use *use;
    uint32_t kept_index;
};

struct pending {
    struct tf_priority priority;
    struct tf_record record;
    unsigned step;
};

struct timeline {
    struct tf_event_writer writer;
    struct tf_bytes stack; /* of open calls, on top of one that never ends */
    struct open_call *top;
    struct open_call *last;  /* that the stack has room for */
    struct tf_bytes pending; /* a heap of records that are not calls */
    uint64_t serial; /* keeps those of one tick and order in the sequence of their arrival */
    bool off;        /* the latest MeasurementOnOff, or the detail level, is "off" */
    bool full;       /* `occurrence` has ended the timeline */
    const struct tf_part_instance *owners[TF_KIND_N]; /* null for a kind that has no flush part */
    struct plain_call plain[PLAIN_CALLS];
    uint64_t kept[TF_CLASS_N * TF_BANDS][TF_MAX_DEPTHS]; /* calls, by kept_index and depth */
};

static size_t depth_of(const struct timeline *timeline)
{
    return (size_t)(timeline->top - (const struct open_call *)timeline->stack.data);
}

static bool grow_stack(struct timeline *timeline)
{
    size_t depth = timeline->top ? depth_of(timeline) : 0;
    timeline->stack.size = timeline->stack.capacity;
    if (!tf_bytes_reserve(&timeline->stack, 64 * sizeof *timeline->top)) {
        tf_flush_fail(timeline->writer.flush, "out of memory");
        return false;
    }
    struct open_call *bottom = (struct open_call *)timeline->stack.data;
    bottom->end = UINT64_MAX;
    timeline->top = bottom + depth;
    timeline->last = &bottom[timeline->stack.capacity / sizeof *bottom - 1];
    return true;
}

static const struct tf_part_instance *owner_of(const struct timeline *timeline,
                                               const struct tf_record *record)
{
    TF_ASSERT(record->kind < TF_KIND_N);
    return timeline->owners[record->kind];
}

static bool is_outer(const struct tf_part_instance *owner, const struct tf_record *record)
{
    return owner && owner->part->outer_kinds >> record->kind & 1;
}

void tf_write_later(struct tf_event_writer *writer, const struct tf_record *record, uint64_t ticks,
                    unsigned step)
{
    struct timeline *timeline = (struct timeline *)writer;
    const struct tf_part_instance *owner = owner_of(timeline, record);
    ticks = tf_clamp_ticks(&writer->flush->time, MAX(ticks, writer->now));
    struct pending pending = {{ticks, 0, timeline->serial++}, *record, step};
    if (is_outer(owner, record))
        pending.priority.order = AFTER_LEAVE;
    else if (owner && owner->part->order)
        pending.priority.order = owner->part->order(record, step);
    else if (record->kind == KIND_FULL)
        pending.priority.order = UINT64_MAX;
    tf_heap_push(&timeline->pending, &pending, sizeof pending);
}

static void switch_measurement(struct timeline *timeline, bool off)
{
    if (off != timeline->off && !timeline->full)
        TF_EVENT(&timeline->writer, MeasurementOnOff,
                 off ? OTF2_MEASUREMENT_OFF : OTF2_MEASUREMENT_ON);
    timeline->off = off;
}

static void write_pending(struct timeline *timeline)
{
    struct tf_event_writer *writer = &timeline->writer;
    struct pending pending;
    tf_heap_pop(&timeline->pending, &pending, sizeof pending);
    writer->now = MAX(writer->now, pending.priority.time);

    const struct tf_record *record = &pending.record;
    if (record->kind == KIND_FULL) {
        switch_measurement(timeline, true);
        timeline->full = true;
    } else if (record->kind == TF_KIND_DETAIL) {
        switch_measurement(timeline, tf_detail_is_off((unsigned)record->fields[0]));
    }
    const struct tf_part_instance *owner = owner_of(timeline, record);
    if (owner && !writer->flush->error[0])
        owner->part->write(writer, owner->state, record, pending.step);
}

/* Whether a pending record comes before both `ticks` and the next Leave. */
static bool pending_precedes(const struct timeline *timeline, uint64_t ticks)
{
    const struct tf_priority *next = (const struct tf_priority *)timeline->pending.data;
    uint64_t leave = timeline->top->end;
    return timeline->pending.size && next->time < ticks &&
           (next->time < leave || (next->time == leave && next->order != AFTER_LEAVE));
}

/* Writes every leave and pending record before `ticks`. */
static void advance(struct timeline *timeline, uint64_t ticks)
{
    struct tf_event_writer *writer = &timeline->writer;
    while (!writer->flush->error[0]) {
        const struct open_call *call = timeline->top;
        if (pending_precedes(timeline, ticks)) {
            write_pending(timeline);
        } else if (call->end < ticks) {
            writer->now = call->end;
            if (call->cut_off)
                tf_check(writer->flush,
                         OTF2_AttributeList_AddUint8(writer->attributes, TF_ATTRIBUTE_CUT_OFF, 1));
            TF_EVENT(writer, Leave, call->region);
            timeline->top--;
        } else {
            return;
        }
    }
}

static inline uint32_t kept_index(const struct tf_region_use *use, uint64_t ns)
{
    return use->class_ * TF_BANDS + tf_log2(ns | 1);
}

static inline void count_call(struct timeline *timeline, struct tf_region_use *use,
                              const struct open_call *caller, uint32_t index)
{
    size_t depth = (size_t)(caller - (const struct open_call *)timeline->stack.data);
    use->kept++;
    timeline->kept[index][MIN(depth, TF_MAX_DEPTHS - 1)]++;
}

static void add_attributes(struct tf_event_writer *writer, const struct tf_record *call)
{
    struct tf_flush *flush = writer->flush;
    for (uint32_t i = 1; i + 1 < call->count; i += 2) {
        uint64_t attribute = call->fields[i], value = call->fields[i + 1];
        if (attribute >= TF_ATTRIBUTE_N ||
            OTF2_AttributeList_TestAttributeByID(writer->attributes, (uint32_t)attribute))
            continue;
        if (attribute == TF_ATTRIBUTE_CALLER) {
            const struct tf_region_use *site = tf_region_use(flush, value);
            if (site)
                tf_check(flush,
                         OTF2_AttributeList_AddStringRef(writer->attributes, TF_ATTRIBUTE_CALLER,
                                                         tf_region_key(flush, site->index)->name));
            continue;
        }
        if (attribute == TF_ATTRIBUTE_MPI_TIME || attribute == TF_ATTRIBUTE_OPENMP_TIME)
            value = tf_duration_ns(&flush->time, value);
        tf_check(flush,
                 OTF2_AttributeList_AddUint64(writer->attributes, (uint32_t)attribute, value));
    }
}

/* Whether the recorder would have written this open call, had it ended. */
static bool would_be_kept(const struct timeline *timeline, const struct tf_region_use *use)
{
    const struct tf_flush *flush = timeline->writer.flush;
    unsigned depth = (unsigned)MIN(depth_of(timeline), TF_MAX_DEPTHS);
    return !timeline->full && tf_depth_row(flush->image.header.axes, depth) < flush->cut.depths &&
           !(flush->cut.closed_classes >> use->class_ & 1);
}

static void enter(struct timeline *timeline, const struct tf_record *call, bool open)
{
    struct tf_event_writer *writer = &timeline->writer;
    struct tf_flush *flush = writer->flush;
    uint64_t start = call->end - call->span, end = call->end;
    if (start > flush->time.end)
        return;
    struct tf_region_use *use = tf_region_use(flush, call->fields[0]);
    bool finished = flush->image.header.state == TF_IMAGE_FINISHED;
    if (!use || (open && finished && !would_be_kept(timeline, use)))
        return;
    /* In a snapshot, a call may have ended while the image was being written. */
    bool cut_off =
        !finished && (open ? !writer->location->thread->ended_time : end > flush->time.end);

    writer->now = MAX(writer->now, start);
    end = tf_clamp_ticks(&flush->time, MAX(end, writer->now));
    end = MIN(end, timeline->top->end);
    if (timeline->top == timeline->last && !grow_stack(timeline))
        return;
    uint64_t end_ns = tf_timestamp(&flush->time, end);
    count_call(timeline, use, timeline->top,
               kept_index(use, end_ns - tf_timestamp(&flush->time, writer->now)));
    *++timeline->top = (struct open_call){end, end_ns, use->id, cut_off};
    add_attributes(writer, call);
    TF_EVENT(writer, Enter, use->id);
}

static void start_record(struct timeline *timeline, const struct tf_record *record,
                         const struct tf_item *item)
{
    struct tf_event_writer *writer = &timeline->writer;
    const struct tf_part_instance *owner = owner_of(timeline, record);
    if (owner && owner->part->accepts && !owner->part->accepts(owner->state, tf_item_place(item)))
        return;
    if (!is_outer(owner, record)) {
        tf_write_later(writer, record, item->start, 0);
        return;
    }
    writer->now = MAX(writer->now, item->start);
    owner->part->write(writer, owner->state, record, 0);
}

/* Writes all items that start with the one at `position`, and returns the position after them. A
 * thread starts one call at a tick, so the calls among them are copies of one. That with the most
 * attributes is taken, and any record rather than the frame of an open call. */
static size_t write_tick(struct timeline *timeline, const struct tf_batch *batch, size_t position)
{
    struct tf_flush *flush = timeline->writer.flush;
    uint64_t start = tf_batch_item(batch, position)->start;
    advance(timeline, start);
    struct tf_record call = {0}, record;
    uint32_t fullness = 0;
    for (; position < batch->count && tf_batch_item(batch, position)->start == start; position++) {
        const struct tf_item *item = tf_batch_item(batch, position);
        tf_item_record(&flush->image, item, &record);
        const struct tf_part_instance *owner = owner_of(timeline, &record);
        if (owner && owner->part->fused_kinds >> record.kind & 1)
            owner->part->unfuse(&timeline->writer, owner->state, &record, tf_item_place(item));
        uint32_t own_fullness = item->what & TF_ITEM_OPEN ? 1 : 1 + record.count;
        if (item->start > item->end) {
            tf_image_damaged(&flush->image, "a record starts before time began");
        } else if (record.kind != TF_KIND_CALL) {
            if (tf_record_counts(flush, start, item->end))
                start_record(timeline, &record, item);
        } else if (own_fullness > fullness) {
            call = record;
            fullness = own_fullness;
        }
    }
    if (fullness && !flush->error[0])
        enter(timeline, &call, fullness == 1);
    return position;
}

/* The common case is a run of calls without attributes and with nothing else between them. Looking
 * them up has no branch that is hard to predict, and writing them has one: hence two loops. */
static size_t look_up_plain_calls(const struct timeline *timeline, const struct tf_batch *batch,
                                  size_t position, struct plain_call *calls)
{
    const struct tf_flush *flush = timeline->writer.flush;
    const struct tf_timebase time = flush->time;
    const uint64_t pending_time = tf_heap_time(&timeline->pending);
    const uint32_t use_count = flush->region_use_count;
    struct tf_region_use *uses = flush->region_uses;
    size_t count = 0, room = (size_t)(timeline->last - timeline->top);
    size_t most = MIN(batch->count - position - 1, MIN(room, PLAIN_CALLS));

    const struct tf_item *item = tf_batch_item(batch, position), *next;
    for (; count < most && timeline->writer.now < item->start; count++, item = next) {
        next = tf_batch_item(batch, position + count + 1);
        if (!TF_LIKELY(item->what < use_count && uses[item->what].id != TF_NONE &&
                       item->start <= item->end && item->end < time.end &&
                       item->start <= pending_time && item->start != next->start))
            break;
        struct tf_region_use *use = &uses[item->what];
        uint64_t start_ns = tf_timestamp(&time, item->start);
        uint64_t end_ns = tf_timestamp(&time, item->end);
        calls[count] = (struct plain_call){{item->end, end_ns, use->id, false},
                                           item->start,
                                           start_ns,
                                           use,
                                           kept_index(use, end_ns - start_ns)};
    }
    return count;
}

/* Returns how many it wrote: it stops at one that does not fit in its caller. */
__attribute__((noinline)) static size_t
write_plain_calls(struct timeline *timeline, const struct plain_call *calls, size_t count)
{
    OTF2_EvtWriter *events = timeline->writer.events;
    struct open_call *top = timeline->top;
    const struct plain_call *call = calls;
    OTF2_ErrorCode error = OTF2_SUCCESS;
    for (; call < calls + count && TF_LIKELY(!error); call++) {
        /* No Leave here needs the attribute cut_off: such calls last to the end of the run. */
        for (; top->end < call->start && TF_LIKELY(!error); top--)
            error = OTF2_EvtWriter_Leave(events, NULL, top->end_ns, top->region);
        if (!TF_LIKELY(!error && call->open.end <= top->end))
            break;
        count_call(timeline, call->use, top, call->kept_index);
        *++top = call->open;
        error = OTF2_EvtWriter_Enter(events, NULL, call->start_ns, top->region);
    }
    timeline->top = top;
    timeline->writer.now = call < calls + count ? call->start : call[-1].start;
    tf_check(timeline->writer.flush, error);
    return (size_t)(call - calls);
}

static void write_batch(struct timeline *timeline, const struct tf_batch *batch)
{
    for (size_t position = 0; position < batch->count && !timeline->writer.flush->error[0];) {
        size_t count = look_up_plain_calls(timeline, batch, position, timeline->plain);
        size_t written = count ? write_plain_calls(timeline, timeline->plain, count) : 0;
        position += written;
        if (written < PLAIN_CALLS)
            position = write_tick(timeline, batch, position);
    }
}

static void add_open_calls(struct tf_order *order, const struct tf_location *location)
{
    struct tf_image *image = order->image;
    TF_FOR_EACH_FRAME(frame, image, location->thread)
    {
        const struct tf_path *path =
            TF_IMAGE_AT(image, tf_image_offset(image, frame->path), struct tf_path);
        const struct tf_region *region =
            path ? TF_IMAGE_AT(image, path->region, struct tf_region) : NULL;
        if (region && region->id < TF_MAX_REGIONS && frame->start <= location->end &&
            tf_frame_is_shown(image->header.axes, location->thread, frame, path))
            tf_order_add(
                order, (struct tf_item){frame->start, location->end, 0, TF_ITEM_OPEN | region->id});
    }
}

static void write_records(struct timeline *timeline)
{
    struct tf_event_writer *writer = &timeline->writer;
    struct tf_flush *flush = writer->flush;
    struct tf_order order;
    tf_order_start(&order, &flush->image, writer->location->bins, TF_RUN_LENGTH);
    if (writer->location->kind == TF_THREAD_PROGRAM) {
        add_open_calls(&order, writer->location);
        if (flush->cut.full_time)
            tf_write_later(writer, &(struct tf_record){.kind = KIND_FULL}, flush->cut.full_time, 0);
    }
    TF_CALL_PARTS(flush, begin_location, writer);
    for (struct tf_batch batch; !flush->error[0] && tf_order_next(&order, &batch);)
        write_batch(timeline, &batch);
    advance(timeline, UINT64_MAX);
    TF_ASSERT(flush->error[0] || (depth_of(timeline) == 0 && !timeline->pending.size));
    if (order.failed || timeline->pending.failed)
        tf_flush_fail(flush, "out of memory");
    if (!flush->error[0])
        TF_CALL_PARTS(flush, end_location, writer);
    tf_order_free(&order);
}

static void write_clock_offsets(struct tf_flush *flush, const struct tf_location *location)
{
    OTF2_DefWriter *writer =
        tf_check_handle(flush, OTF2_Archive_GetDefWriter(flush->archive, location->id));
    if (!writer)
        return;
    for (int i = 0; i < 2; i++) {
        const struct tf_clock_offset *offset = &flush->time.offsets[i];
        tf_check(flush,
                 OTF2_DefWriter_WriteClockOffset(writer, offset->monotonic_ns, offset->offset_ns,
                                                 (double)offset->error_ns));
    }
    tf_check(flush, OTF2_Archive_CloseDefWriter(flush->archive, writer));
}

static void write_location(struct timeline *timeline, struct tf_location *location)
{
    struct tf_event_writer *writer = &timeline->writer;
    struct tf_flush *flush = writer->flush;
    writer->location = location;
    writer->now = flush->time.start;
    writer->events =
        tf_check_handle(flush, OTF2_Archive_GetEvtWriter(flush->archive, location->id));
    if (!writer->events)
        return;
    timeline->off = timeline->full = false;
    write_records(timeline);
    if (flush->error[0])
        return;
    tf_check(flush, OTF2_EvtWriter_GetNumberOfEvents(writer->events, &location->events));
    /* OTF2's merging reader uses freed memory on a location without events. */
    if (!location->events) {
        if (flush->missing)
            tf_check(flush, OTF2_EvtWriter_MeasurementOnOff(
                                writer->events, NULL, flush->job.start_ns, OTF2_MEASUREMENT_OFF));
        else
            TF_EVENT(writer, MeasurementOnOff, OTF2_MEASUREMENT_ON);
        location->events = 1;
    }
    tf_check(flush, OTF2_Archive_CloseEvtWriter(flush->archive, writer->events));
    if (!flush->error[0])
        write_clock_offsets(flush, location);
}

static void link_bins(struct tf_flush *flush)
{
    struct tf_image *image = &flush->image;
    for (uint32_t i = image->header.bins_used; i--;) {
        struct tf_bin *bin = tf_image_bin(image, i);
        if (!tf_image_bin_is_kept(image, bin, &flush->cut))
            continue;
        struct tf_location *location = tf_location_of(flush, bin->thread);
        if (location && !tf_is_in_archive(location))
            location = flush->locations;
        if (location) {
            bin->next = location->bins.first;
            location->bins = (struct tf_bin_list){i, location->bins.count + 1};
        } else if (image->header.state != TF_IMAGE_SNAPSHOT) {
            tf_image_damaged(image, "a bin belongs to no thread");
        }
    }
}

static void store_counts(struct tf_flush *flush, const struct timeline *timeline)
{
    for (uint32_t i = 0; i < flush->region_use_count; i++)
        tf_totals_of(flush, flush->region_uses[i].index)->kept += flush->region_uses[i].kept;
    for (unsigned depth = 0; depth < TF_MAX_DEPTHS; depth++) {
        for (unsigned i = 0; i < TF_CLASS_N * TF_BANDS; i++) {
            struct tf_kept kept = {timeline->kept[i][depth], (uint8_t)depth,
                                   (uint8_t)(i / TF_BANDS), i % TF_BANDS};
            if (kept.calls && !tf_bytes_add(&flush->kept, &kept, sizeof kept))
                tf_flush_fail(flush, "out of memory");
        }
    }
}

static void find_owners(struct timeline *timeline, const struct tf_flush *flush)
{
    for (unsigned i = 0; i < flush->part_count; i++) {
        const struct tf_flush_part *part = flush->parts[i].part;
        TF_ASSERT(!(part->outer_kinds & ~part->kinds) && (part->write || !part->kinds));
        for (unsigned kind = 0; kind < TF_KIND_N; kind++) {
            if (!(part->kinds >> kind & 1))
                continue;
            TF_ASSERT(!timeline->owners[kind]);
            timeline->owners[kind] = &flush->parts[i];
        }
    }
}

static void write_locations(struct tf_flush *flush)
{
    struct timeline *timeline = tf_flush_alloc(flush, 1, sizeof *timeline);
    if (!timeline)
        return;
    timeline->writer.flush = flush;
    timeline->writer.attributes = tf_check_handle(flush, OTF2_AttributeList_New());
    find_owners(timeline, flush);
    link_bins(flush);
    grow_stack(timeline);
    for (uint32_t i = 0; i < flush->location_count && !flush->error[0]; i++)
        if (tf_is_in_archive(&flush->locations[i]))
            write_location(timeline, &flush->locations[i]);
    store_counts(flush, timeline);
    if (timeline->writer.attributes)
        OTF2_AttributeList_Delete(timeline->writer.attributes);
    tf_bytes_free(&timeline->stack);
    tf_bytes_free(&timeline->pending);
    free(timeline);
    tf_release_image(flush);
}

void tf_events_write(struct tf_flush *flush)
{
    tf_check(flush, OTF2_Archive_OpenEvtFiles(flush->archive));
    tf_check(flush, OTF2_Archive_OpenDefFiles(flush->archive));
    if (!flush->error[0])
        write_locations(flush);
    tf_check(flush, OTF2_Archive_CloseEvtFiles(flush->archive));
    tf_check(flush, OTF2_Archive_CloseDefFiles(flush->archive));

    /* A flush part that knows its events to be complete overrides its property. */
    tf_set_property(flush, "OTF2::MPI_COMMUNICATION_COMPLETE", "false");
    tf_set_property(flush, "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", "false");
    tf_set_property(flush, "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", "false");
    tf_set_property(flush, "OTF2::THREAD_LOCK_EVENT_COMPLETE", "false");
}
