#include "flush/otf2/events.h"

#include <stdlib.h>
#include <string.h>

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
    uint8_t callee_depth; /* as timeline.kept counts it. It belongs to the place on the stack. */
};

/* A call that is ready to be written, but for any attributes. */
struct plain_call {
    uint64_t end, end_ns;
    uint64_t start, start_ns;
    OTF2_RegionRef region;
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
    struct open_call estimated; /* not on the stack; its end is UINT64_MAX if there is none */
    struct tf_bytes pending;    /* a heap of records that are not calls */
    uint64_t serial; /* keeps those of one tick and order in the sequence of their arrival */
    bool off;        /* the latest MeasurementOnOff, or the detail level, is "off" */
    bool full;       /* `occurrence` has ended the timeline */
    const struct tf_part_instance *owners[TF_KIND_N]; /* null for a kind that has no flush part */
    struct plain_call plain[PLAIN_CALLS];
    uint64_t kept[TF_CLASS_N * TF_BANDS * TF_MAX_DEPTHS]; /* calls, by kept_index plus depth */
};

static size_t depth_of(const struct timeline *timeline)
{
    return (size_t)(timeline->top - (const struct open_call *)timeline->stack.data);
}

/* Makes room for `count` more open calls. */
static bool reserve_stack(struct timeline *timeline, size_t count)
{
    struct tf_bytes *stack = &timeline->stack;
    size_t depth = timeline->top ? depth_of(timeline) : 0;
    for (size_t i = stack->size / sizeof *timeline->top; i <= depth + count; i++) {
        struct open_call call = {UINT64_MAX, .callee_depth = (uint8_t)MIN(i, TF_MAX_DEPTHS - 1)};
        if (!tf_bytes_add(stack, &call, sizeof call)) {
            tf_flush_fail(timeline->writer.flush, "out of memory");
            return false;
        }
        timeline->top = (struct open_call *)stack->data + depth;
    }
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

uint64_t tf_enter_estimated(struct tf_event_writer *writer, OTF2_RegionRef region, uint64_t end)
{
    struct timeline *timeline = (struct timeline *)writer;
    TF_ASSERT(timeline->estimated.end == UINT64_MAX && end < UINT64_MAX);
    timeline->estimated = (struct open_call){MIN(end, timeline->top->end), .region = region};
    TF_EVENT(writer, Enter, region);
    return timeline->estimated.end;
}

void tf_leave_estimated(struct tf_event_writer *writer)
{
    struct timeline *timeline = (struct timeline *)writer;
    if (timeline->estimated.end != UINT64_MAX)
        TF_EVENT(writer, Leave, timeline->estimated.region);
    timeline->estimated.end = UINT64_MAX;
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

/* Counts the call for its region. The caller writes it, or takes that back. */
static inline void look_up_call(struct plain_call *call, const struct tf_timebase *time,
                                struct tf_region_use *use, uint64_t start, uint64_t end)
{
    call->start = start;
    call->region = use->id;
    call->start_ns = tf_timestamp(time, start);
    call->end = end;
    use->kept++;
    call->end_ns = tf_timestamp(time, end);
    unsigned band = tf_log2((call->end_ns - call->start_ns) | 1);
    call->kept_index = (use->class_ * TF_BANDS + band) * TF_MAX_DEPTHS;
}

/* Counts the call for its depth, and puts it on the stack. Returns the new top. */
static inline struct open_call *push_call(struct timeline *timeline, struct open_call *top,
                                          const struct plain_call *call, bool cut_off)
{
    timeline->kept[call->kept_index + top->callee_depth]++;
    top++;
    top->end = call->end;
    top->end_ns = call->end_ns;
    top->region = call->region;
    top->cut_off = cut_off;
    return top;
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
    return !timeline->full &&
           tf_depth_row(flush->image.header.axes, depth) < flush->selection.cut.depths &&
           !(flush->selection.cut.closed_classes >> use->class_ & 1);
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
    if (end >= timeline->estimated.end)
        tf_leave_estimated(writer);
    struct plain_call plain;
    look_up_call(&plain, &flush->time, use, writer->now, end);
    timeline->top = push_call(timeline, timeline->top, &plain, cut_off);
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
    struct tf_record call, record;
    memset(&call, 0, sizeof call);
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
 * them up has no branch that is hard to predict, and writing them has one: hence two loops. Each
 * needs all the registers, and so is not inlined. */
__attribute__((noinline)) static size_t
look_up_plain_calls(struct timeline *timeline, const struct tf_batch *batch, size_t position)
{
    const struct tf_item *items = batch->items, *item = tf_batch_item(batch, position);
    uint64_t start = item->start;
    if (item->what >= TF_MAX_REGIONS || start <= timeline->writer.now)
        return 0;
    const struct tf_flush *flush = timeline->writer.flush;
    const struct tf_timebase time = flush->time;
    const uint64_t pending_time = tf_heap_time(&timeline->pending);
    const uint64_t end_limit = MIN(time.end, timeline->estimated.end);
    const uint32_t use_count = flush->region_use_count;
    struct tf_region_use *uses = flush->region_uses;
    const uint64_t *key = batch->keys + position;
    struct plain_call *call = timeline->plain;
    const struct plain_call *last = call + MIN(batch->count - position - 1, PLAIN_CALLS);

    for (; call < last; call++, start = item->start) {
        uint64_t end = item->end;
        uint32_t what = item->what;
        if (TF_UNLIKELY(start > end || what >= use_count))
            break;
        item = &items[*++key & TF_KEY_INDEX_MASK];
        if (TF_UNLIKELY(start > pending_time || uses[what].id == TF_NONE || end >= end_limit ||
                        start == item->start))
            break;
        look_up_call(call, &time, &uses[what], start, end);
    }
    return (size_t)(call - timeline->plain);
}

/* `count` is not 0. Returns how many it wrote: it stops at one that does not fit in its caller. */
__attribute__((noinline)) static size_t write_plain_calls(struct timeline *timeline, size_t count)
{
    OTF2_EvtWriter *events = timeline->writer.events;
    struct open_call *top = timeline->top;
    const struct plain_call *call = timeline->plain, *last = call + count;
    OTF2_ErrorCode error = OTF2_SUCCESS;
    for (; call < last; call++) {
        /* No Leave here needs the attribute cut_off: such calls last to the end of the run. */
        for (; top->end < call->start; top--)
            if (TF_UNLIKELY(error = OTF2_EvtWriter_Leave(events, NULL, top->end_ns, top->region)))
                goto stop;
        if (TF_UNLIKELY(call->end > top->end))
            break;
        top = push_call(timeline, top, call, false);
        if (TF_UNLIKELY(error = OTF2_EvtWriter_Enter(events, NULL, call->start_ns, call->region)))
            break;
    }
stop:
    timeline->top = top;
    size_t written = (size_t)(call - timeline->plain);
    timeline->writer.now = timeline->plain[MIN(written, count - 1)].start;
    tf_check(timeline->writer.flush, error);
    return written;
}

static void write_batch(struct timeline *timeline, const struct tf_batch *batch)
{
    struct tf_flush *flush = timeline->writer.flush;
    size_t position = 0;
    while (position < batch->count && !flush->error[0] && reserve_stack(timeline, PLAIN_CALLS)) {
        size_t count = look_up_plain_calls(timeline, batch, position);
        size_t written = count ? write_plain_calls(timeline, count) : 0;
        for (size_t i = written; i < count; i++)
            flush->region_uses[tf_batch_item(batch, position + i)->what].kept--;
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
        if (region && region->id < TF_MAX_REGIONS &&
            frame->start <= MIN(location->end, order->selection->until ?: UINT64_MAX) &&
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
    order.selection = &flush->selection;
    if (writer->location->kind == TF_THREAD_PROGRAM) {
        add_open_calls(&order, writer->location);
        if (flush->selection.cut.full_time)
            tf_write_later(writer, &(struct tf_record){.kind = KIND_FULL},
                           flush->selection.cut.full_time, 0);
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
    timeline->estimated.end = UINT64_MAX;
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
        enum tf_bin_part part = tf_selected_part(&flush->selection, image, bin);
        if (part == TF_BIN_NONE)
            continue;
        flush->selection.used_bytes += part == TF_BIN_ALL ? image->header.bin_size : 0;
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
            struct tf_kept kept = {timeline->kept[i * TF_MAX_DEPTHS + depth], (uint8_t)depth,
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
    reserve_stack(timeline, 0);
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
