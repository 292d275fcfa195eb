/* How a rank ended, and the stacks of its threads with names and lines (image/ending.h). Where no
 * stack was unwound, as after SIGKILL, the open calls stand in for it. */
#include "image/ending.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "flush/job/clock.h"
#include "flush/job/places.h"
#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/state/part.h"

#define MAX_OPEN_CALLS 128U

struct stack_writer {
    struct tf_flush *flush;
    struct tf_json *json;
    struct tf_list modules;
    bool after_gap;
    const struct tf_module *module; /* with `function`: the latest frame's */
    uint64_t function;
    /* Of the thread: its open calls, the innermost first, and how many were found among frames. */
    const struct tf_region *calls[MAX_OPEN_CALLS];
    unsigned call_count, calls_found;
};

static const struct tf_ending_table *table_of(struct tf_image *image)
{
    unsigned state = image->header.state;
    tf_ref ref = image->header.sections[TF_SECTION_ENDING];
    const struct tf_ending_table *table = state == TF_IMAGE_DIED || state == TF_IMAGE_SNAPSHOT
                                              ? TF_IMAGE_AT(image, ref, struct tf_ending_table)
                                              : NULL;
    return table ? tf_image_at(image, ref, sizeof *table + table->words * sizeof(uint64_t), 8)
                 : NULL;
}

static const struct tf_stored_stack *stack_of(struct tf_image *image, uint32_t tid)
{
    const struct tf_ending_table *table = table_of(image);
    for (size_t at = 0; table && at < table->words;) {
        const struct tf_stored_stack *stack = (const struct tf_stored_stack *)&table->stacks[at];
        if ((at += 1U + stack->count) > table->words)
            tf_image_damaged(image, "a stack leads outside its table");
        else if (stack->tid == tid)
            return stack;
    }
    return NULL;
}

static const struct tf_module *module_at(struct stack_writer *writer, uint64_t address)
{
    for (uint32_t i = writer->modules.count; i-- > 0;) {
        const struct tf_module *module =
            TF_IMAGE_AT(&writer->flush->image, writer->modules.refs[i], struct tf_module);
        if (address >= module->low && address < module->high && !module->unloaded)
            return module;
    }
    return NULL;
}

static void add_call(struct stack_writer *writer, const struct tf_region *region)
{
    if (region && writer->call_count < MAX_OPEN_CALLS)
        writer->calls[writer->call_count++] = region;
}

/* With the callers that were found for them: see image/samples.h. */
static void list_open_calls(struct stack_writer *writer, const struct tf_thread *thread)
{
    struct tf_image *image = &writer->flush->image;
    TF_FOR_EACH_FRAME(frame, image, thread)
    {
        const struct tf_path *path =
            TF_IMAGE_AT(image, tf_image_offset(image, frame->path), struct tf_path);
        for (bool own = true; path && writer->call_count < MAX_OPEN_CALLS; own = false) {
            const struct tf_region *region = TF_IMAGE_AT(image, path->region, struct tf_region);
            if (!region || (!own && region->class_ != TF_CLASS_SAMPLE))
                break;
            add_call(writer, region);
            path = path->flags & TF_PATH_FLAT ? NULL
                                              : TF_IMAGE_AT(image, path->parent, struct tf_path);
        }
    }
}

static void close_frame(struct stack_writer *writer)
{
    if (writer->after_gap)
        tf_json_bool(writer->json, "after_gap", true);
    writer->after_gap = false;
    tf_json_close(writer->json, '}');
}

static void write_open_calls(struct stack_writer *writer)
{
    for (unsigned i = writer->calls_found; i < writer->call_count; i++) {
        const struct tf_region *region = writer->calls[i];
        const struct tf_region_use *use = tf_region_use(writer->flush, region->id);
        const struct tf_module *module =
            TF_IMAGE_AT(&writer->flush->image, region->module, struct tf_module);
        if (!use)
            continue;
        tf_json_open(writer->json, NULL, '{');
        tf_json_uint(writer->json, "region", use->id);
        if (module)
            tf_json_string(writer->json, "module",
                           tf_image_text(&writer->flush->image, module->path));
        close_frame(writer);
    }
}

static void write_address(struct tf_json *json, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    tf_json_string(json, "address", text);
}

static void note_found_call(struct stack_writer *writer, const struct tf_module *module,
                            const struct tf_code_place *place)
{
    for (unsigned i = writer->calls_found; module && i < writer->call_count; i++)
        if (writer->calls[i]->address - module->bias - place->start < place->size) {
            writer->calls_found = i + 1;
            break;
        }
}

static void write_frame(struct stack_writer *writer, uint64_t word)
{
    struct tf_json *json = writer->json;
    uint64_t address = word & TF_FRAME_ADDRESS_MASK;
    const struct tf_module *module = module_at(writer, address);
    uint64_t offset = address - (module ? module->bias : 0);
    bool entered = word & TF_FRAME_ENTERED;
    struct tf_code_place place = tf_code_place_at(writer->flush, module, offset, 0);
    writer->after_gap |= word & TF_FRAME_AFTER_GAP;
    note_found_call(writer, module, &place);
    /* It has only jumped through the linker's stub, or to its own cold part. */
    uint64_t function = tf_table_hash(place.name, strlen(place.name));
    if (entered && (place.is_stub || (module == writer->module && function == writer->function)))
        return;
    writer->module = module;
    writer->function = function;
    for (unsigned depth = entered ? 1 : place.depth, first = depth; depth-- > 0;) {
        place = tf_code_place_at(writer->flush, module, offset, depth);
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "name", place.name);
        if (module)
            tf_json_string(json, "module", tf_image_text(&writer->flush->image, module->path));
        write_address(json, offset);
        if (place.line) {
            tf_json_string(json, "file", place.file);
            tf_json_uint(json, "line", entered ? place.defined : place.line);
            tf_json_uint(json, "defined", place.defined);
        }
        if (depth)
            tf_json_bool(json, "inlined", true);
        if ((word & TF_FRAME_INTERRUPTED) && depth + 1 == first)
            tf_json_bool(json, "interrupted", true);
        close_frame(writer);
    }
}

/* `thread` may be null. The frames of a handler that was called at `pc` are left out. */
static void write_stack(struct tf_flush *flush, struct tf_json *json,
                        const struct tf_thread *thread, uint32_t tid, uint64_t pc)
{
    const struct tf_stored_stack *stack = stack_of(&flush->image, tid);
    struct stack_writer writer = {.flush = flush, .json = json};
    if (thread && thread->kind == TF_THREAD_PROGRAM)
        list_open_calls(&writer, thread);
    if (!stack && !writer.call_count)
        return;
    writer.modules = TF_LIST(flush, flush->image.header.modules, struct tf_module);
    unsigned count = stack ? stack->count : 0, first = 0;
    for (unsigned i = 0; i < count; i++)
        if (pc && stack->frames[i] == (pc | TF_FRAME_INTERRUPTED))
            first = i;
    tf_json_open(json, "stack", '[');
    for (unsigned i = first; i < count; i++)
        write_frame(&writer, stack->frames[i] & ~(i == first ? TF_FRAME_INTERRUPTED : 0));
    writer.after_gap = count > 0;
    if (!stack || !stack->is_whole)
        write_open_calls(&writer);
    tf_json_close(json, ']');
    free(writer.modules.refs);
}

/* Whether a thread's stack is listed there. One that has hooks and samples has two locations. */
static bool holds_stack(const struct tf_location *location)
{
    const struct tf_thread *thread = location->thread;
    return !thread->ended_time && (location->kind == TF_THREAD_PROGRAM ||
                                   (location->kind == TF_THREAD_SAMPLES && !thread->companion));
}

static const struct tf_location *location_of(const struct tf_flush *flush, uint32_t tid)
{
    for (uint32_t i = 0; i < flush->location_count; i++)
        if (holds_stack(&flush->locations[i]) && flush->locations[i].thread->tid == tid)
            return &flush->locations[i];
    return NULL;
}

static void write_int(struct tf_json *json, const char *key, int32_t value)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRId32, value);
    tf_json_literal(json, key, text);
}

static void write_signal(const struct tf_flush *flush, struct tf_json *json,
                         const struct tf_signal *signal)
{
    char name[sizeof signal->sender_name + 1] = "";
    memcpy(name, signal->sender_name, sizeof signal->sender_name);
    tf_json_open(json, "signal", '{');
    tf_json_uint(json, "number", signal->number);
    write_int(json, "code", signal->code);
    tf_json_uint(json, "time_ns", tf_job_ns(flush, signal->time));
    if (signal->flags & TF_SIGNAL_IS_FAULT)
        write_address(json, signal->address);
    if (signal->flags & TF_SIGNAL_OVERFLOWED)
        tf_json_bool(json, "stack_overflow", true);
    if (signal->flags & TF_SIGNAL_IS_OWN)
        tf_json_bool(json, "own", true);
    if (signal->sender) {
        tf_json_uint(json, "sender", signal->sender);
        tf_json_string(json, "sender_name", name);
    }
    tf_json_close(json, '}');
}

/* What the header tells of an image that has no table. */
static struct tf_ending_table plain_ending(const struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    return (struct tf_ending_table){.cause = header->signal ? TF_CAUSE_SIGNAL : TF_CAUSE_UNKNOWN,
                                    .status = TF_NO_STATUS,
                                    .time = flush->time.end,
                                    .signal = {.time = flush->time.end, .number = header->signal}};
}

static void write_ending(struct tf_flush *flush, struct tf_json *json, bool with_stack)
{
    struct tf_ending_table plain = plain_ending(flush);
    const struct tf_ending_table *table = table_of(&flush->image);
    if (!table || !table->cause)
        table = &plain;
    const struct tf_location *location = table->tid ? location_of(flush, table->tid) : NULL;
    tf_json_open(json, "ending", '{');
    tf_json_string(json, "cause", tf_cause_name(table->cause));
    tf_json_uint(json, "time_ns", tf_job_ns(flush, table->time));
    if (table->is_provisional)
        tf_json_bool(json, "provisional", true);
    if (table->status != TF_NO_STATUS)
        write_int(json, "status", table->status);
    if (table->signal.number)
        write_signal(flush, json, &table->signal);
    if (location)
        tf_json_uint(json, "thread", location->number);
    if (!table->tid)
        location = flush->locations;
    if (with_stack)
        write_stack(flush, json, location ? location->thread : NULL,
                    location ? location->thread->tid : table->tid, table->pc);
    tf_json_close(json, '}');
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)state;
    unsigned ended = flush->image.header.state;
    if (flush->missing || ended == TF_IMAGE_FINISHED)
        return;
    if (place == TF_IN_PROFILE_THREAD && holds_stack(&flush->locations[index]))
        write_stack(flush, json, flush->locations[index].thread,
                    flush->locations[index].thread->tid, 0);
    if ((place == TF_IN_PROFILE_RANK || place == TF_IN_SUMMARY_RANK) && ended != TF_IMAGE_SNAPSHOT)
        write_ending(flush, json, place == TF_IN_PROFILE_RANK);
}

const struct tf_flush_part tf_ending_flush_part = {.add_json = add_json};
