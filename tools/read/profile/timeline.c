#include "read/profile/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/command.h"
#include "flush/job/efficiency.h"
#include "flush/job/job.h"
#include "read/archive/events.h"
#include "read/archive/open.h"
#include "read/archive/windows.h"
#include "read/profile/describe.h"
#include "read/profile/drawn.h"
#include "read/profile/rated.h"

#define INTERVALS 64U
#define MOST_PATHS 65536U /* of a thread */

struct frame {
    uint32_t path;
    uint64_t start;
    bool is_call; /* and not a sample */
    bool early;   /* it began before the part */
    bool late;    /* or after it */
};

struct function_tally {
    uint64_t exclusive, calls;
};

/* When a rank left MPI_Init and entered MPI_Finalize, as far as that has been read. */
struct mpi_span {
    uint64_t from, to;
    bool has_init, has_finalize;
};

struct builder {
    struct tf_profile *profile;
    struct tf_archive *archive;
    const struct tf_ranges *ranks; /* to read; null for all */
    struct mpi_span *spans;        /* by rank */
    bool before_init;              /* all of the archive is */
    struct tf_map peers;           /* (rank, peer) -> its place in `sent` */
    struct tf_profile_rank *rank;
    struct tf_profile_thread thread;
    tf_drawn_changes *drawn;                 /* by location */
    struct tf_drawn_cursor grafted, sampled; /* for the paths, and for the intervals */
    bool idles_outside;                      /* it is an OpenMP worker */
    TF_ARRAY(struct frame) frames;
    TF_ARRAY(uint32_t) chain;
    uint32_t *open;       /* by function: how many of its calls are */
    struct tf_map paths;  /* (parent, function) -> path of this thread */
    struct tf_map shares; /* (rank and interval, function) -> share */
    /* What the functions did in the current interval; floats could not add it up event by event. */
    struct function_tally *tallies;
    TF_ARRAY(uint32_t) tallied;
    uint32_t interval;
    double times[INTERVALS][TF_ACTIVITY_N];
    uint64_t resolution;   /* in the intervals, a shorter call is part of its caller */
    uint64_t tallied_to;   /* the intervals have the thread's time up to here */
    size_t tallied_frames; /* and so many of its open calls, the outermost */
    /* Times count from the start of the part, and stand still outside it. */
    uint64_t now, first;
    bool inside;        /* the latest event lies in the part */
    bool after;         /* or after it */
    bool started;       /* the thread has had an event */
    bool has_own_calls; /* a function of the program's is outermost on it at some time */
};

static uint64_t interval_length(const struct builder *builder)
{
    return (builder->profile->part.to - builder->profile->part.from) / INTERVALS + 1;
}

static void hand_over_tallies(struct builder *builder)
{
    uint32_t rank = (uint32_t)(builder->rank - builder->profile->ranks.at);
    struct tf_profile_interval *interval = &builder->rank->intervals.at[builder->interval];
    TF_EACH (function, builder->tallied) {
        uint64_t key = tf_pair(rank * INTERVALS + builder->interval, *function);
        uint32_t share = tf_map_get(&builder->shares, key);
        if (share == TF_NONE) {
            share = (uint32_t)interval->shares.count;
            TF_APPEND(interval->shares)->function = *function;
            tf_map_put(&builder->shares, key, share);
        }
        interval->shares.at[share].exclusive += (float)builder->tallies[*function].exclusive;
        interval->shares.at[share].calls += (float)builder->tallies[*function].calls;
        builder->tallies[*function] = (struct function_tally){0};
    }
    builder->tallied.count = 0;
}

static struct function_tally *tally_at(struct builder *builder, uint64_t time, uint32_t function)
{
    uint64_t interval = time / interval_length(builder);
    if (interval != builder->interval && interval < INTERVALS) {
        hand_over_tallies(builder);
        builder->interval = (uint32_t)interval;
    }
    struct function_tally *tally = &builder->tallies[function];
    if (tally->exclusive == 0 && tally->calls == 0)
        *TF_APPEND(builder->tallied) = function;
    return tally;
}

/* The path of the innermost of the first `depth` open calls, or null. */
static struct tf_profile_path *path_at(const struct builder *builder, size_t depth)
{
    return depth ? &builder->thread.paths.at[builder->frames.at[depth - 1].path] : NULL;
}

static struct mpi_span *span_of(const struct builder *builder)
{
    return &builder->spans[builder->rank - builder->profile->ranks.at];
}

/* Notes what lies outside the rank's MPI span. Until MPI_Init is found, all does: see on_end. */
static void note_unrated(struct builder *builder, const struct tf_profile_path *path, uint64_t from,
                         uint64_t to)
{
    const struct mpi_span *span = span_of(builder);
    struct tf_profile_thread *thread = &builder->thread;
    const struct tf_profile_function *function =
        path ? &builder->profile->functions.at[path->function] : NULL;
    if (function ? function->is_setup : thread->index != 0)
        return;
    enum tf_activity activity = function ? function->activity : TF_ACTIVITY_USEFUL;
    uint64_t early_end = span->has_init ? MIN(to, span->from) : to;
    if (from < early_end)
        thread->before[activity] += (double)(early_end - from);
    if (span->has_finalize && to > span->to)
        thread->after[activity] += (double)(to - MAX(from, span->to));
}

/* Samples speak for useful time only. */
static bool takes_samples(const struct builder *builder, const struct tf_profile_path *path)
{
    return builder->grafted.changes->count &&
           (path ? builder->profile->functions.at[path->function].activity == TF_ACTIVITY_USEFUL
                 : !builder->idles_outside);
}

/* Gives some time to the innermost open call, and to the sampled functions inside it. */
static void charge(struct builder *builder, uint64_t from, uint64_t to)
{
    struct tf_profile_thread *thread = &builder->thread;
    struct tf_profile_path *path = path_at(builder, builder->frames.count);
    uint64_t sampled = 0;
    if (takes_samples(builder, path)) {
        uint32_t parent = path ? (uint32_t)(path - thread->paths.at) : TF_NONE;
        sampled = tf_drawn_graft(&builder->grafted, thread, &builder->paths, parent, from, to);
        path = path_at(builder, builder->frames.count);
    }
    *(path ? &path->exclusive : &thread->outside) += to - from - sampled;
    thread->outside_estimated |= sampled && !path;
    if (sampled && path) {
        path->flags |= TF_ESTIMATED_EXCLUSIVE;
        builder->profile->functions.at[path->function].estimated |= TF_ESTIMATED_EXCLUSIVE;
    }
}

static void advance(struct builder *builder, uint64_t time)
{
    charge(builder, builder->now, time);
    note_unrated(builder, path_at(builder, builder->frames.count), builder->now, time);
    builder->now = time;
}

static void tally_until(struct builder *builder, uint64_t time)
{
    const struct tf_profile_path *path = path_at(builder, builder->tallied_frames);
    uint64_t length = interval_length(builder);
    for (uint64_t from = builder->tallied_to; from < time && from / length < INTERVALS;) {
        uint64_t boundary = (from / length + 1) * length, to = time < boundary ? time : boundary;
        double *times = builder->times[from / length];
        uint32_t function = path ? path->function : TF_NONE;
        if (takes_samples(builder, path)) {
            struct tf_drawn_cursor *cursor = &builder->sampled;
            to = tf_drawn_seek(cursor, from, to);
            if (cursor->first < cursor->stack.count)
                function = cursor->stack.at[cursor->stack.count - 1];
        }
        if (function != TF_NONE) {
            times[builder->profile->functions.at[function].activity] += (double)(to - from);
            tally_at(builder, from, function)->exclusive += to - from;
        } else if (builder->thread.index == 0) {
            times[TF_ACTIVITY_USEFUL] += (double)(to - from);
        }
        from = to;
    }
    builder->tallied_to = time;
}

/* Brings the intervals up to now, once all open calls are known to be long enough. */
static void tally_open_calls(struct builder *builder)
{
    while (builder->tallied_frames < builder->frames.count) {
        const struct frame *frame = &builder->frames.at[builder->tallied_frames];
        tally_until(builder, frame->start);
        uint32_t function = path_at(builder, ++builder->tallied_frames)->function;
        if (frame->is_call && !frame->early && !frame->late)
            tally_at(builder, frame->start, function)->calls++;
    }
    tally_until(builder, builder->now);
}

/* Recursion can make a new path with nearly every call. Beyond a limit, calls on new paths are
 * summed per function, as the recorder does when its table is full. */
static uint32_t path_of_call(struct builder *builder, uint32_t function)
{
    struct tf_profile_thread *thread = &builder->thread;
    struct tf_profile_path path = {
        .parent =
            builder->frames.count ? builder->frames.at[builder->frames.count - 1].path : TF_NONE,
        .function = function,
        .flags = builder->open[function] ? TF_PATH_RECURSIVE : 0};
    uint64_t key = tf_pair(path.parent, function);
    uint32_t index = tf_map_get(&builder->paths, key);
    if (index == TF_NONE && thread->paths.count >= MOST_PATHS) {
        path.parent = TF_NONE;
        path.flags |= TF_PATH_FLAT;
        key = tf_pair(TF_NONE - path.flags, function);
        index = tf_map_get(&builder->paths, key);
    }
    if (index == TF_NONE) {
        index = (uint32_t)thread->paths.count;
        *TF_APPEND(thread->paths) = path;
        tf_map_put(&builder->paths, key, index);
    }
    return index;
}

static void push(struct builder *builder, uint32_t function, bool is_call)
{
    uint32_t path = path_of_call(builder, function);
    builder->open[function]++;
    if (!is_call)
        builder->thread.paths.at[path].flags |= TF_ESTIMATED_TIMES;
    *TF_APPEND(builder->frames) = (struct frame){
        path, builder->now, is_call, !builder->inside && !builder->after, builder->after};
    const struct tf_profile_function *called = &builder->profile->functions.at[function];
    struct mpi_span *span = span_of(builder);
    builder->has_own_calls |= builder->frames.count == 1 && called->class_ == TF_CLASS_FUNCTION;
    if (called->is_setup && !called->sampled && !span->has_finalize && tf_is_finalize(called)) {
        span->to = builder->now;
        span->has_finalize = true;
    }
}

static void pop_to(struct builder *builder, size_t depth)
{
    while (builder->frames.count > depth) {
        const struct frame *frame = &builder->frames.at[builder->frames.count - 1];
        struct tf_profile_path *path = &builder->thread.paths.at[frame->path];
        /* Samples are drawn over all the time since the last, however few are left. */
        if (builder->now - frame->start >= builder->resolution ||
            builder->profile->functions.at[path->function].sampled)
            tally_open_calls(builder);
        builder->frames.count--;
        builder->tallied_frames = MIN(builder->tallied_frames, builder->frames.count);
        path->inclusive += builder->now - frame->start;
        builder->open[path->function]--;
        struct tf_profile_function *function = &builder->profile->functions.at[path->function];
        /* A call that reaches into the part counts. */
        if (frame->is_call && !frame->late && (builder->inside || builder->after)) {
            path->calls++;
            function->kept++;
        }
        struct mpi_span *span = span_of(builder);
        if (function->is_setup && !function->sampled && !span->has_init &&
            !tf_is_finalize(function)) {
            span->from = builder->now;
            span->has_init = true;
        }
    }
}

/* A calling context is a whole stack. It holds until the next event that has one. */
static void move_to_context(struct builder *builder, const struct tf_event *event)
{
    const struct tf_archive_context *contexts = builder->archive->contexts.at;
    uint32_t context = event->context;
    builder->chain.count = 0;
    if (event->kind == TF_EVENT_LEAVE)
        context = contexts[context].parent;
    for (; context != TF_NONE; context = contexts[context].parent)
        if (contexts[context].region != TF_NONE)
            *TF_APPEND(builder->chain) = contexts[context].region;
    size_t depth = builder->chain.count, same = 0;
    bool enters = event->kind == TF_EVENT_ENTER;
    while (same + enters < depth && same < builder->frames.count &&
           builder->thread.paths.at[builder->frames.at[same].path].function ==
               builder->chain.at[depth - 1 - same])
        same++;
    pop_to(builder, same);
    for (; same < depth; same++) {
        uint32_t function = builder->chain.at[depth - 1 - same];
        bool is_call = enters && same == depth - 1;
        builder->profile->functions.at[function].sampled |= !is_call;
        push(builder, function, is_call);
    }
}

/* A worker may be idle all through a slice, but is still a member of its teams. */
static bool is_in_a_team(const struct tf_archive *archive, uint32_t location)
{
    uint32_t group = archive->worlds[OTF2_PARADIGM_OPENMP];
    return group != TF_NONE &&
           tf_map_get(&archive->memberships, tf_pair(group, location)) != TF_NONE;
}

static bool on_begin(void *self, uint32_t index)
{
    struct builder *builder = self;
    const struct tf_archive_location *location = &builder->archive->locations.at[index];
    builder->rank = &builder->profile->ranks.at[location->rank];
    if (!builder->rank->host && strcmp(location->host, TF_UNKNOWN_HOST) != 0)
        builder->rank->host = tf_copy_text(location->host);
    if (location->type == OTF2_LOCATION_TYPE_METRIC ||
        (builder->ranks && !tf_ranges_contain(builder->ranks, location->rank)))
        return false;
    builder->thread =
        (struct tf_profile_thread){.name = tf_copy_text(location->name), .index = location->thread};
    if (location->type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM && builder->archive->ours)
        builder->thread.kind = TF_THREAD_DEVICE;
    if (tf_holds_samples(builder->archive, location)) {
        builder->thread.kind = TF_THREAD_SAMPLES;
        builder->thread.has_tree = true;
    }
    if (tf_is_beside_a_thread(builder->archive, location)) {
        *TF_APPEND(builder->rank->threads) = builder->thread;
        return false;
    }
    tf_drawn_start(&builder->grafted, &builder->drawn[index]);
    tf_drawn_start(&builder->sampled, &builder->drawn[index]);
    builder->rank->missing &= !builder->drawn[index].count;
    builder->idles_outside = location->thread && is_in_a_team(builder->archive, index);
    builder->started = builder->has_own_calls = builder->inside = builder->after = false;
    builder->tallied_to = builder->now;
    memset(builder->times, 0, sizeof builder->times);
    return true;
}

static void add_message(struct builder *builder, const struct tf_event *event)
{
    const struct tf_archive *archive = builder->archive;
    uint32_t receiver = event->ref == TF_NONE
                            ? TF_NONE
                            : tf_comm_peer(archive, event->ref, event->location, event->peer);
    if (receiver == TF_NONE)
        return;
    uint32_t peer = archive->locations.at[receiver].rank;
    uint64_t key = tf_pair(archive->locations.at[event->location].rank, peer);
    uint32_t place = tf_map_get(&builder->peers, key);
    if (place == TF_NONE) {
        tf_map_put(&builder->peers, key, place = (uint32_t)builder->rank->sent.count);
        TF_APPEND(builder->rank->sent)->peer = peer;
    }
    builder->rank->sent.at[place].messages++;
    builder->rank->sent.at[place].bytes += event->bytes;
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct builder *builder = self;
    const struct tf_profile_part *part = &builder->profile->part;
    /* That is all that a slice has of a location which it leaves out. */
    if (event->kind == TF_EVENT_SWITCH && !event->number && !builder->started)
        return NULL;
    builder->rank->missing = false;
    /* The process's metrics go on while the thread that holds them is in no call. */
    if (event->kind == TF_EVENT_METRIC)
        return NULL;
    uint64_t time = tf_archive_since(builder->archive, event->time);
    builder->after = part->cuts_time && time > part->to;
    builder->inside = time >= part->from && !builder->after;
    time = builder->after ? part->to - part->from : time - MIN(time, part->from);
    if (!builder->started)
        builder->first = builder->tallied_to = builder->now = time;
    builder->started = true;
    advance(builder, time);
    if (builder->inside && (event->kind == TF_EVENT_SEND || event->kind == TF_EVENT_SEND_POST))
        add_message(builder, event);
    if (event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE &&
        event->kind != TF_EVENT_SAMPLE)
        return NULL;
    if (event->context != TF_NONE)
        move_to_context(builder, event);
    else if (event->kind == TF_EVENT_ENTER)
        push(builder, event->ref, builder->thread.kind != TF_THREAD_SAMPLES);
    else if (builder->frames.count)
        pop_to(builder, builder->frames.count - 1);
    return NULL;
}

/* Where no hooks are, the main thread computes before its first event and after its last. */
static void extend_to_edges(struct builder *builder)
{
    const struct mpi_span *span = span_of(builder);
    uint64_t first = builder->started ? builder->first : 0,
             last = builder->started ? builder->now : 0;
    builder->tallied_to = builder->now = builder->first = 0;
    charge(builder, 0, first);
    builder->thread.before[TF_ACTIVITY_USEFUL] += (double)first;
    tally_until(builder, first);
    builder->tallied_to = builder->now = last;
    if (!span->has_finalize)
        advance(builder, MAX(last, builder->profile->part.to - builder->profile->part.from));
    tally_until(builder, builder->now);
    builder->started = true;
}

static void classify(struct builder *builder, uint32_t location)
{
    struct tf_profile_thread *thread = &builder->thread;
    tf_profile_classify(builder->profile, thread);
    if (!span_of(builder)->has_init && !builder->before_init)
        memset(thread->before, 0, sizeof thread->before);
    tf_rate_thread(builder->profile, thread);
    if (!builder->archive->ours || thread->index == 0)
        return;
    bool only_early =
        tf_sum_of(thread->before) > 0 && tf_sum_of(thread->rated) <= TF_LEAST_WORKER_NS;
    thread->is_worker = (thread->is_worker || is_in_a_team(builder->archive, location)) &&
                        !tf_is_helper(thread) && (!only_early || builder->profile->part.cuts_time);
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)time;
    struct builder *builder = self;
    struct tf_profile_rank *rank = builder->rank;
    struct tf_profile_thread *thread = &builder->thread;
    pop_to(builder, 0);
    tally_open_calls(builder);
    if (builder->archive->ours && thread->index == 0 && !rank->missing && !builder->has_own_calls)
        extend_to_edges(builder);
    hand_over_tallies(builder);
    tf_map_free(&builder->paths);
    TF_EACH (path, thread->paths)
        path->flags |= !path->calls && (path->flags & TF_ESTIMATED_INCLUSIVE) ? TF_NODE_SAMPLED : 0;
    /* Between its samples, nothing is known of a thread that no hook saw. */
    if (thread->kind == TF_THREAD_SAMPLES)
        thread->outside = 0;
    classify(builder, location);
    for (unsigned i = 0; i < INTERVALS && (thread->is_worker || thread->index == 0); i++) {
        struct tf_profile_interval *interval = &rank->intervals.at[i];
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            (thread->is_worker ? interval->all.workers : interval->all.main)[activity] +=
                builder->times[i][activity];
    }
    if (builder->started) {
        rank->start = MIN(rank->start, builder->profile->part.from + builder->first);
        rank->end = MAX(rank->end, builder->profile->part.from + builder->now);
    }
    *TF_APPEND(rank->threads) = *thread;
}

static int by_index(const void *left, const void *right)
{
    const struct tf_profile_thread *a = left, *b = right;
    TF_ORDER_BY(a->index, b->index);
    return 0;
}

/* From this length on, calls are there all through the trace. Shorter ones come and go with the
 * windows, which would look like a change in the program. */
static uint64_t even_resolution(const struct tf_archive *archive, const struct tf_profile *profile)
{
    TF_EACH (window, profile->windows)
        if (window->from <= profile->part.from && window->to >= profile->part.to)
            return 0;
    char *property = tf_archive_property(archive, "TRACEFIT::RESOLUTION_NS");
    uint64_t resolution = property ? strtoull(property, NULL, 10) : 0;
    free(property);
    return resolution;
}

static void add_ranks(struct builder *builder)
{
    struct tf_profile *profile = builder->profile;
    double from = (double)profile->part.from, length = (double)interval_length(builder);
    while (profile->ranks.count < builder->archive->ranks) {
        struct tf_profile_rank *rank = TF_APPEND(profile->ranks);
        rank->missing = true;
        rank->start = UINT64_MAX;
        for (unsigned i = 0; i < INTERVALS; i++)
            TF_APPEND(rank->intervals)->all = (struct tf_profile_span){
                .start = from + i * length, .end = from + (i + 1) * length};
    }
}

static int by_peer(const void *left, const void *right)
{
    const struct tf_profile_traffic *a = left, *b = right;
    TF_ORDER_BY(a->peer, b->peer);
    return 0;
}

static void finish_rank(struct tf_profile_rank *rank)
{
    char *host = rank->host ? rank->host : tf_copy_text("");
    rank->host = NULL;
    if (rank->missing) {
        tf_profile_rank_free(rank);
        *rank = (struct tf_profile_rank){.missing = true};
    }
    rank->host = host;
    rank->start = MIN(rank->start, rank->end);
    tf_sort(rank->threads.at, rank->threads.count, sizeof *rank->threads.at, by_index);
    tf_sort(rank->sent.at, rank->sent.count, sizeof *rank->sent.at, by_peer);
}

/* What the stored totals would have said. */
static bool describe_run(struct tf_profile *profile, struct tf_archive *archive, const char *path,
                         const struct tf_part_request *request)
{
    if (profile->summary) {
        if (profile->functions.count < archive->regions.count)
            tf_fail("the profile and the archive in %s are not of one run", archive->directory);
        return profile->functions.count >= archive->regions.count;
    }
    profile->program = tf_copy_text(path);
    profile->duration = tf_archive_ns(archive, archive->length);
    profile->windows = tf_marked_windows(archive);
    profile->part.source = TF_FROM_TIMELINE;
    TF_EACH (region, archive->regions)
        tf_describe_region(TF_APPEND(profile->functions), region);
    return tf_set_part(profile, request, archive->ranks);
}

bool tf_profile_read_timeline(struct tf_profile *profile, const char *path,
                              const struct tf_part_request *request)
{
    struct tf_archive *archive = tf_archive_open(path, NULL);
    if (!archive || !describe_run(profile, archive, path, request)) {
        tf_archive_close(archive);
        return false;
    }
    struct builder builder = {
        .profile = profile,
        .archive = archive,
        .ranks = request->ranks,
        .drawn = tf_drawn_read(archive, &profile->part, request->ranks),
        .spans = tf_allocate(archive->ranks, sizeof *builder.spans),
        .resolution = even_resolution(archive, profile),
        .open = tf_allocate(archive->regions.count, sizeof *builder.open),
        .tallies = tf_allocate(archive->regions.count, sizeof(struct function_tally))};
    for (size_t i = 0; i < archive->regions.count; i++)
        profile->functions.at[i].sampled =
            archive->regions.at[i].paradigm == OTF2_PARADIGM_SAMPLING;
    char *early = tf_archive_property(archive, TF_BEFORE_MPI_INIT);
    builder.before_init = early;
    free(early);
    add_ranks(&builder);
    tf_events_read(archive, "adding up",
                   &(struct tf_visitor){&builder, on_begin, on_event, on_end});
    TF_EACH (rank, profile->ranks)
        finish_rank(rank);
    bool good = tf_archive_is_usable(archive);
    tf_drawn_free(archive, builder.drawn);
    tf_archive_close(archive);
    free(builder.grafted.stack.at);
    free(builder.sampled.stack.at);
    tf_map_free(&builder.shares);
    free(builder.frames.at);
    free(builder.chain.at);
    free(builder.tallied.at);
    free(builder.tallies);
    free(builder.open);
    free(builder.spans);
    tf_map_free(&builder.peers);
    return good;
}
