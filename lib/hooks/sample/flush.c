/* Samples on the timeline. See image/samples.h. They show only what the thread's own location does
 * not: no function that has calls, and nothing while it waits or is in MPI.
 *
 * A sample is drawn over the time since the kept one before it, and neighbours share the calls that
 * their stacks have in common. A parameter event marks the moment at which it was taken. */
#include <inttypes.h>

#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"
#include "flush/tree/flags.h"
#include "hooks/sample/flush_graft.h"
#include "image/samples.h"

#define MAX_DEPTH 1024U

struct stack {
    uint32_t depth;
    OTF2_RegionRef regions[MAX_DEPTH]; /* the innermost first */
};

struct samples {
    struct stack stacks[2];
    unsigned shown;
    uint64_t time, weight; /* of the latest sample */
    struct tf_sample_count count;
    bool has_any; /* on any rank; only then is the parameter defined */
    uint32_t parameter;
};

/* An earlier image does not tell where its samples go in the trees. They stand beside those, with
 * their whole stacks. */
static bool has_anchors(const struct tf_flush *flush)
{
    return flush->image.header.version >= 5;
}

static void sum_location(struct tf_flush *flush, const struct tf_location *location)
{
    struct tf_paths paths;
    tf_paths_open(&paths, flush, location);
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        struct tf_region_totals *totals = tf_totals_of(flush, path.region->index);
        totals->samples += path.calls;
        /* What was measured needs no estimate. */
        if (totals->calls)
            continue;
        totals->estimated |= TF_ESTIMATED_TIMES;
        totals->exclusive_ns += path.exclusive_ns;
        if (!(path.flags & TF_PATH_RECURSIVE))
            totals->inclusive_ns += path.inclusive_ns;
    }
    tf_paths_close(&paths);
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct samples *samples = state;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        if (flush->locations[i].kind != TF_THREAD_SAMPLES)
            continue;
        if (has_anchors(flush))
            samples->has_any = true;
        else
            sum_location(flush, &flush->locations[i]);
    }
    samples->has_any = tf_lowest_rank(&flush->tree, samples->has_any) != TF_NONE;
    samples->parameter = tf_reserve_ids(flush, TF_ID_PARAMETER, samples->has_any);
}

static void add_samples(struct tf_flush *flush, void *state)
{
    ((struct samples *)state)->count = tf_samples_graft(flush);
}

static void combine_counts(void *into, const void *from)
{
    struct tf_sample_count *sum = into;
    const struct tf_sample_count *other = from;
    sum->samples += other->samples;
    sum->cpu_ns += other->cpu_ns;
}

static void gather(struct tf_flush *flush, void *state)
{
    struct tf_sample_count *count = &((struct samples *)state)->count;
    tf_tree_reduce(&flush->tree, count, sizeof *count, combine_counts);
}

/* Beyond the anchor it goes on with the callers that were found for that. */
static void read_stack(struct tf_flush *flush, uint64_t offset, struct stack *stack)
{
    stack->depth = 0;
    for (unsigned steps = 0; steps < MAX_DEPTH; steps++) {
        const struct tf_path *path = TF_IMAGE_AT(&flush->image, offset, struct tf_path);
        if (path && stack->depth && (path->key & TF_SAMPLE_ANCHOR)) {
            offset = (tf_ref)path->key;
            continue;
        }
        const struct tf_region_use *use = path ? tf_region_use_at(flush, path->region) : NULL;
        if (!use || (path->key & TF_SAMPLE_ANCHOR))
            return;
        if (!has_anchors(flush) || tf_region_is_sampled(flush, use->index))
            stack->regions[stack->depth++] = use->id;
        offset = path->parent;
    }
}

/* Goes from the stack that is shown to the other one, at `samples->time`. A sample reaches back
 * from its record, so this cannot use the writer's time; nothing else is on its location. */
static void change_stack(struct tf_event_writer *writer, struct samples *samples)
{
    struct tf_flush *flush = writer->flush;
    const struct stack *from = &samples->stacks[samples->shown];
    const struct stack *to = &samples->stacks[samples->shown ^= 1];
    uint32_t leaving = from->depth, entering = to->depth;
    while (leaving && entering && from->regions[leaving - 1] == to->regions[entering - 1])
        leaving--, entering--;
    uint64_t time = tf_timestamp(&flush->time, samples->time);
    for (uint32_t i = 0; i < leaving; i++)
        tf_check(flush, OTF2_EvtWriter_Leave(writer->events, NULL, time, from->regions[i]));
    while (entering--)
        tf_check(flush, OTF2_EvtWriter_Enter(writer->events, NULL, time, to->regions[entering]));
}

static void leave_all(struct tf_event_writer *writer, void *state)
{
    struct samples *samples = state;
    samples->stacks[samples->shown ^ 1].depth = 0;
    change_stack(writer, samples);
}

static void begin_location(struct tf_event_writer *writer, void *state)
{
    struct samples *samples = state;
    samples->time = writer->flush->time.start;
    samples->weight = 0;
}

static void write_sample(struct tf_event_writer *writer, void *state,
                         const struct tf_record *record, unsigned step)
{
    (void)step;
    struct samples *samples = state;
    if (writer->location->kind != TF_THREAD_SAMPLES)
        return;
    uint64_t weight = record->fields[1] * TF_SAMPLE_TIME_UNIT;
    uint64_t running = weight - samples->weight, passed = writer->now - samples->time;
    /* Nothing is known of where a thread was while it did not run. */
    bool begins = !samples->stacks[samples->shown].depth;
    if (running < (begins ? passed : passed / 3)) {
        leave_all(writer, samples);
        samples->time = writer->now - running;
    }
    read_stack(writer->flush, record->fields[0] * TF_SAMPLE_PATH_UNIT,
               &samples->stacks[samples->shown ^ 1]);
    change_stack(writer, samples);
    samples->time = writer->now;
    samples->weight = weight;
    if (has_anchors(writer->flush) && samples->stacks[samples->shown].depth)
        TF_EVENT(writer, ParameterInt, samples->parameter,
                 (int64_t)tf_duration_ns(&writer->flush->time, running));
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct samples *samples = state;
    if (which == TF_DEFINE_PARAMETERS && samples->has_any)
        TF_DEFINE(flush, Parameter, samples->parameter, tf_string(flush, TF_SAMPLE_PARAMETER),
                  OTF2_PARAMETER_TYPE_INT64);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    const struct tf_sample_count *count = &((const struct samples *)state)->count;
    if (place == TF_IN_SUMMARY && count->samples) {
        tf_json_open(json, "sampling", '{');
        tf_json_uint(json, "samples", count->samples);
        tf_json_uint(json, "period_ns", count->cpu_ns / count->samples);
        tf_json_close(json, '}');
    }
    if (place == TF_IN_SUMMARY_FUNCTION && (flush->job.hooks >> TF_HOOK_SAMPLE & 1))
        tf_json_bool(json, "sampled", tf_region_is_sampled(flush, index));
}

static void say(const struct tf_flush *flush, void *state)
{
    (void)flush;
    const struct tf_sample_count *count = &((const struct samples *)state)->count;
    if (count->samples)
        tf_flush_say("took %" PRIu64 " sample%s, one for each %.2f ms that a thread ran",
                     count->samples, count->samples > 1 ? "s" : "",
                     (double)count->cpu_ns / (double)count->samples / 1e6);
}

const struct tf_flush_part tf_sample_flush_part = {
    .state_size = sizeof(struct samples),
    .kinds = 1U << TF_KIND_SAMPLE,
    .add_samples = add_samples,
    .prepare = prepare,
    .begin_location = begin_location,
    .write = write_sample,
    .end_location = leave_all,
    .define = define,
    .gather = gather,
    .add_json = add_json,
    .say = say,
};
