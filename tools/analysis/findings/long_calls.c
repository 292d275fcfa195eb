#include "analysis/findings/long_calls.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "read/profile/drawn.h"

/* Durations are counted in bands of half an octave from here on. */
#define SHORTEST_NS 1e6
#define BANDS 56U
#define LONG_BAND 7U /* 11 ms: a loaded machine stretches any call by some milliseconds */

#define OUTLIER_FACTOR 3     /* against the function's other calls */
#define OTHERS_PER_OUTLIER 5 /* at least */
#define TRIMMED 4            /* a long call so much shorter than their median is none of them */
#define NEARLY_ALL 0.85      /* of its time, in the long calls of a function that has no others */
#define FILLS 0.6            /* of the samples of a stretch, for a function to stand for it */
#define LEAST_SAMPLED 0.3    /* of a stretch, for its samples to tell that */
#define SAMPLE_NS 10e6       /* about what one stands for, at worst */
#define RARE_SHARE 0.4       /* of the usual work, at most, in a function of slow steps alone */
#define MOST_USUAL_SHARE 0.9 /* of it, to tell the slow steps by the function's total */
#define MOST_STRETCHES 65536U

struct histogram {
    double counts[BANDS], times[BANDS];
};

struct call_tally {
    uint32_t function;
    struct histogram bands;
    tf_longest_calls longest;
    double in_stretch; /* its sampled time in the stretch that is being read */
    double in_short;   /* and between the long ones, where the timeline is complete */
};

struct time_span {
    double from, to;
};

typedef TF_ARRAY(struct time_span) span_list;

struct long_stretch {
    struct time_span span;
    bool is_whole; /* else it reaches out of a window, and calls may have been dropped from it */
};

/* The main thread of a rank without hooks in its functions. */
struct sampled_thread {
    uint32_t rank;
    const struct tf_profile_thread *thread; /* null if there is none */
    double last_event;
    struct histogram bands; /* of all its stretches */
    double tiny_count, tiny_time;
    TF_ARRAY(struct long_stretch) stretches;
    size_t next, next_complete;
    double in_stretch, in_short; /* as in a tally, of all functions */
};

struct entered_call {
    uint64_t position, waited;
};

struct tf_long_call_search {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    span_list complete; /* where the timeline has every call */
    bool is_reduced;
    uint64_t shortest_ticks;
    struct tf_long_call_list found;

    uint32_t location, rank;
    const struct tf_profile_thread *thread; /* null if the location is left out */
    enum { OF_CALLS, OF_CALLS_AND_STRETCHES, OF_SAMPLES } reading;
    uint64_t waited;                        /* in ticks, so far */
    TF_ARRAY(struct entered_call) at_enter; /* that, by depth */
    TF_ARRAY(struct call_tally) tallies;
    struct tf_map indexes;
    struct sampled_thread sampled;
};

static unsigned band_of(double time)
{
    return (unsigned)fmin(BANDS - 1, 2 * log2(time / SHORTEST_NS));
}

static double edge_of(unsigned band)
{
    return SHORTEST_NS * exp2(band / 2.0);
}

static void count_in(struct histogram *bands, double time)
{
    bands->counts[band_of(time)]++;
    bands->times[band_of(time)] += time;
}

static double sum_from(const double values[BANDS], unsigned first)
{
    double sum = 0;
    for (unsigned band = first; band < BANDS; band++)
        sum += values[band];
    return sum;
}

/* Calls that are in no band. */
struct short_calls {
    double count, time;
};

/* The duration in which half the time is spent, of the short calls and of those below `end`. */
static double median_of(const struct histogram *bands, unsigned end, struct short_calls others)
{
    double half = (others.time + sum_from(bands->times, 0) - sum_from(bands->times, end)) / 2;
    double median = others.time / fmax(1, others.count), sum = others.time;
    for (unsigned band = 0; band < end && sum < half; band++)
        if (bands->counts[band] > 0) {
            sum += bands->times[band];
            median = bands->times[band] / bands->counts[band];
        }
    return median;
}

static void keep_if_long(tf_longest_calls *longest, struct tf_long_call call)
{
    if (call.time < edge_of(LONG_BAND))
        return;
    if (longest->count < TF_MOST_LONG_CALLS) {
        *TF_APPEND(*longest) = call;
        return;
    }
    struct tf_long_call *shortest = longest->at;
    TF_EACH (kept, *longest)
        shortest = kept->time < shortest->time ? kept : shortest;
    if (call.time > shortest->time)
        *shortest = call;
}

static struct call_tally *tally_of(struct tf_long_call_search *search, uint32_t function)
{
    uint32_t index = tf_map_get(&search->indexes, function);
    if (index != TF_NONE)
        return &search->tallies.at[index];
    tf_map_put(&search->indexes, function, (uint32_t)search->tallies.count);
    struct call_tally *tally = TF_APPEND(search->tallies);
    tally->function = function;
    return tally;
}

static void add_call(struct call_tally *tally, struct tf_long_call call)
{
    count_in(&tally->bands, call.time);
    keep_if_long(&tally->longest, call);
}

/* Sets the calls and the useful time of each tally's function, and returns the thread's. */
static double add_up_paths(const struct tf_long_call_search *search, struct short_calls *totals)
{
    const struct tf_profile_thread *thread = search->thread;
    double *useful = tf_allocate(thread->paths.count, sizeof *useful), all = 0;
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        if (search->profile->functions.at[path->function].activity == TF_ACTIVITY_USEFUL)
            useful[i] += (double)path->exclusive;
        *(path->parent == TF_NONE ? &all : &useful[path->parent]) += useful[i];
        uint32_t index = tf_map_get(&search->indexes, path->function);
        if (index != TF_NONE && !(path->flags & TF_PATH_RECURSIVE)) {
            totals[index].count += (double)path->calls;
            totals[index].time += useful[i];
        }
    }
    free(useful);
    return all;
}

static void list_calls(struct tf_long_call_search *search, const struct call_tally *tally,
                       unsigned first, struct tf_long_calls calls)
{
    if (calls.time <= 0)
        return;
    calls.function = tally->function;
    calls.rank = search->rank;
    calls.thread = search->thread;
    TF_EACH (call, tally->longest)
        if (band_of(call->time) >= first)
            *TF_APPEND(calls.longest) = *call;
    *TF_APPEND(search->found.all) = calls;
}

/* The lowest band that is not far below most of the time from `first` on. */
static unsigned trim(const struct histogram *bands, unsigned first)
{
    struct histogram upper = *bands;
    for (unsigned band = 0; band < first; band++)
        upper.counts[band] = upper.times[band] = 0;
    double least = median_of(&upper, BANDS, (struct short_calls){0}) / TRIMMED;
    return least > edge_of(first) ? band_of(least) : first;
}

/* The band from which on calls are outliers, or BANDS. */
static unsigned first_outlier(const struct histogram *bands, struct short_calls others)
{
    double all = sum_from(bands->counts, 0) + others.count;
    for (unsigned band = LONG_BAND; band < BANDS; band++) {
        double count = sum_from(bands->counts, band);
        if (count > 0 && all - count >= OTHERS_PER_OUTLIER * count &&
            edge_of(band) >= OUTLIER_FACTOR * median_of(bands, band, others))
            return trim(bands, band);
    }
    return BANDS;
}

static void sift_calls(struct tf_long_call_search *search, const struct call_tally *tally,
                       struct short_calls total)
{
    const struct histogram *bands = &tally->bands;
    struct short_calls others = {fmax(0, total.count - sum_from(bands->counts, 0)),
                                 fmax(0, total.time - sum_from(bands->times, 0))};
    struct tf_long_calls calls = {.all_calls = total.count, .all_time = total.time};
    unsigned first = trim(bands, LONG_BAND);
    calls.count = sum_from(bands->counts, first);
    calls.time = calls.seen_time = sum_from(bands->times, first);
    if (calls.time >= NEARLY_ALL * total.time && total.count < OTHERS_PER_OUTLIER * calls.count)
        list_calls(search, tally, first, calls);
    first = first_outlier(bands, others);
    calls.are_outliers = true;
    calls.count = sum_from(bands->counts, first);
    calls.usual = median_of(bands, first, others);
    calls.time = calls.seen_time = sum_from(bands->times, first) - calls.count * calls.usual;
    list_calls(search, tally, first, calls);
}

/* A function's share of the time outside its stretches from `first` on, and the standard error. */
struct usual_share {
    double share, error;
};

static struct usual_share usual_share_of(const struct sampled_thread *sampled,
                                         const struct call_tally *tally, unsigned first)
{
    double own = sum_from(tally->bands.times, first);
    double usual = sampled->in_short + sum_from(sampled->bands.times, LONG_BAND) - own;
    double share = (tally->in_short + sum_from(tally->bands.times, 0) - own) / fmax(1, usual);
    double samples = fmax(1, usual / SAMPLE_NS);
    return (struct usual_share){share, sqrt(share * fmax(0, 1 - share) / samples) + 0.5 / samples};
}

static struct tf_long_calls stretches_from(const struct tf_long_call_search *search,
                                           const struct call_tally *tally, unsigned first,
                                           double total, double useful)
{
    const struct sampled_thread *sampled = &search->sampled;
    struct histogram others = sampled->bands;
    for (unsigned band = first; band < BANDS; band++) {
        others.counts[band] -= tally->bands.counts[band];
        others.times[band] -= tally->bands.times[band];
    }
    struct tf_long_calls calls = {
        .count = sum_from(tally->bands.counts, first),
        .usual = median_of(&others, BANDS,
                           (struct short_calls){sampled->tiny_count, sampled->tiny_time}),
        .all_time = total};
    calls.time = calls.seen_time =
        fmin(total, sum_from(tally->bands.times, first) - calls.count * calls.usual);
    struct usual_share usual = usual_share_of(sampled, tally, first);
    double share = usual.share + usual.error;
    /* total = time + share * (useful - time) */
    if (search->is_reduced && calls.time > 0 && share < MOST_USUAL_SHARE) {
        calls.time = fmax(calls.time, (total - share * useful) / (1 - share));
        calls.count *= calls.time / calls.seen_time;
    }
    return calls;
}

static void sift_stretches(struct tf_long_call_search *search, const struct call_tally *tally,
                           double total, double useful)
{
    const struct sampled_thread *sampled = &search->sampled;
    unsigned first = trim(&tally->bands, LONG_BAND);
    struct tf_long_calls calls = stretches_from(search, tally, first, total, useful);
    double usual = median_of(&sampled->bands, LONG_BAND,
                             (struct short_calls){sampled->tiny_count, sampled->tiny_time});
    bool has_others = calls.time + calls.count * calls.usual < NEARLY_ALL * total;
    if (search->is_reduced) {
        struct usual_share share = usual_share_of(sampled, tally, first);
        has_others &= share.share + share.error > RARE_SHARE ||
                      share.share * (useful - calls.time) > (1 - NEARLY_ALL) * total;
    }
    /* Slow windows have more than their share of the long ones, so the short ones are not counted.
     */
    struct short_calls others = {total / fmax(1, usual), tally->in_short};
    unsigned outliers = first_outlier(&tally->bands, others);
    if (!has_others)
        list_calls(search, tally, first, calls);
    if (outliers < BANDS && (has_others || outliers > first)) {
        calls = stretches_from(search, tally, outliers, total, useful);
        calls.are_outliers = true;
        list_calls(search, tally, outliers, calls);
    }
}

static void end_stretch(struct tf_long_call_search *search)
{
    struct sampled_thread *sampled = &search->sampled;
    struct long_stretch stretch = sampled->stretches.at[sampled->next++];
    struct time_span span = stretch.span;
    double time = span.to - span.from;
    TF_EACH (tally, search->tallies) {
        if (stretch.is_whole && sampled->in_stretch >= LEAST_SAMPLED * time &&
            tally->in_stretch >= FILLS * sampled->in_stretch)
            add_call(tally, (struct tf_long_call){span.from, span.to, time, tally->function});
        tally->in_stretch = 0;
    }
    sampled->in_stretch = 0;
}

static void end_location(struct tf_long_call_search *search)
{
    struct sampled_thread *sampled = &search->sampled;
    if (!search->thread)
        return;
    if (search->reading == OF_SAMPLES && sampled->next < sampled->stretches.count)
        end_stretch(search);
    struct short_calls *totals = tf_allocate(search->tallies.count, sizeof *totals);
    double useful = add_up_paths(search, totals);
    TF_EACH (tally, search->tallies) {
        struct short_calls total = totals[tally - search->tallies.at];
        if (tally->longest.count && search->reading == OF_SAMPLES)
            sift_stretches(search, tally, total.time, useful);
        else if (tally->longest.count)
            sift_calls(search, tally, total);
        free(tally->longest.at);
    }
    free(totals);
    search->tallies.count = 0;
    tf_map_free(&search->indexes);
    search->indexes = (struct tf_map){0};
    if (search->reading == OF_SAMPLES)
        sampled->thread = NULL;
}

/* A rank's samples come after its threads, and before the next rank. */
static void begin_location(struct tf_long_call_search *search, uint32_t index)
{
    const struct tf_archive_location *location = &search->archive->locations.at[index];
    const struct tf_profile_rank *rank = &search->profile->ranks.at[location->rank];
    struct sampled_thread *sampled = &search->sampled;
    search->location = index;
    search->rank = location->rank;
    search->thread = NULL;
    search->at_enter.count = 0;
    search->reading = OF_CALLS;
    if (tf_holds_samples(search->archive, location)) {
        search->reading = OF_SAMPLES;
        sampled->next_complete = 0;
        if (sampled->rank == location->rank && strcmp(location->name, "Samples of thread 0") == 0)
            search->thread = sampled->thread;
        return;
    }
    TF_EACH (thread, rank->threads)
        if (thread->index == location->thread && thread->kind == TF_THREAD_PROGRAM)
            search->thread = thread;
    if (search->thread && location->thread == 0 && !tf_is_instrumented(search->profile, rank)) {
        search->reading = OF_CALLS_AND_STRETCHES;
        free(sampled->stretches.at);
        *sampled = (struct sampled_thread){location->rank, search->thread, .last_event = -1};
    }
}

static double ns_of(const struct tf_long_call_search *search, uint64_t time)
{
    return (double)tf_archive_since(search->archive, time);
}

/* How much of a span lies in those of a list. Spans must be asked for in order. */
static double overlap_with(const span_list *list, size_t *next, struct time_span span)
{
    double overlap = 0;
    while (*next < list->count && list->at[*next].to <= span.from)
        ++*next;
    for (size_t i = *next; i < list->count && list->at[i].from < span.to; i++)
        overlap += fmin(span.to, list->at[i].to) - fmax(span.from, list->at[i].from);
    return overlap;
}

static const struct tf_profile_function *function_at(const struct tf_long_call_search *search,
                                                     const struct tf_event *event, size_t depth)
{
    uint32_t region = depth ? event->calls[depth - 1].region : TF_NONE;
    return region < search->profile->functions.count ? &search->profile->functions.at[region]
                                                     : NULL;
}

static void note_stretch(struct tf_long_call_search *search, const struct tf_event *event)
{
    struct sampled_thread *sampled = &search->sampled;
    const struct tf_profile_function *within =
        function_at(search, event, event->depth - (event->kind == TF_EVENT_ENTER));
    struct time_span span = {sampled->last_event, ns_of(search, event->time)};
    double time = span.to - span.from;
    sampled->last_event = span.to;
    if (span.from < 0 || (within && within->activity != TF_ACTIVITY_USEFUL))
        return;
    double complete = overlap_with(&search->complete, &sampled->next_complete, span);
    bool is_whole = complete > 0.9 * time;
    if (is_whole && time < SHORTEST_NS) {
        sampled->tiny_count++;
        sampled->tiny_time += time;
    } else if (is_whole) {
        count_in(&sampled->bands, time);
    }
    if (time < edge_of(LONG_BAND) || complete <= 0)
        return;
    *TF_APPEND(sampled->stretches) = (struct long_stretch){span, is_whole};
    /* What follows is then estimated as after a reduction. */
    if (sampled->stretches.count == MOST_STRETCHES) {
        search->is_reduced = true;
        sampled->next_complete = search->complete.count;
    }
}

static bool is_open_already(const struct tf_event *event, size_t depth)
{
    for (size_t i = 0; i + 1 < depth; i++)
        if (event->calls[i].region == event->calls[depth - 1].region)
            return true;
    return false;
}

static void give_to_stack(struct tf_long_call_search *search, const struct tf_event *event,
                          double in_stretch, double in_short)
{
    search->sampled.in_stretch += in_stretch;
    search->sampled.in_short += in_short;
    for (size_t depth = event->depth - (event->kind == TF_EVENT_ENTER); depth; depth--) {
        uint32_t function = event->calls[depth - 1].region;
        if (!function_at(search, event, depth) || tf_has_other_owner(search->profile, function) ||
            is_open_already(event, depth))
            continue;
        struct call_tally *tally = tally_of(search, function);
        tally->in_stretch += in_stretch;
        tally->in_short += in_short;
    }
}

static void add_samples(struct tf_long_call_search *search, const struct tf_event *event)
{
    struct sampled_thread *sampled = &search->sampled;
    struct time_span span = {sampled->last_event, ns_of(search, event->time)};
    sampled->last_event = span.to;
    if (span.to <= span.from || event->depth == (event->kind == TF_EVENT_ENTER))
        return;
    double rest = overlap_with(&search->complete, &sampled->next_complete, span);
    while (sampled->next < sampled->stretches.count) {
        struct time_span stretch = sampled->stretches.at[sampled->next].span;
        double inside = fmax(0, fmin(span.to, stretch.to) - fmax(span.from, stretch.from));
        if (inside > 0)
            give_to_stack(search, event, inside, 0);
        rest -= inside;
        if (stretch.to > span.to)
            break;
        end_stretch(search);
    }
    if (rest > 0 && (sampled->stretches.count < MOST_STRETCHES || sampled->next < MOST_STRETCHES))
        give_to_stack(search, event, 0, rest);
}

/* Not every Enter comes here. But no wait has ended since that of a call which is new. */
static void note_open_calls(struct tf_long_call_search *search, const struct tf_event *event)
{
    while (search->at_enter.count < event->depth)
        (void)TF_APPEND(search->at_enter);
    for (size_t i = event->depth; i-- > 0;) {
        if (search->at_enter.at[i].position == event->calls[i].position)
            return;
        search->at_enter.at[i] = (struct entered_call){event->calls[i].position, search->waited};
    }
}

static void leave_call(struct tf_long_call_search *search, const struct tf_event *event)
{
    const struct tf_profile_function *function = function_at(search, event, event->depth);
    if (!function)
        return;
    const struct tf_open_call *open = &event->calls[event->depth - 1];
    uint64_t ticks = event->time - open->start,
             before = search->at_enter.at[event->depth - 1].waited;
    bool waits = function->activity != TF_ACTIVITY_USEFUL;
    if (waits)
        search->waited = before + ticks;
    else
        ticks -= search->waited - before;
    if (ticks < search->shortest_ticks || event->time < open->start)
        return;
    struct tf_long_call call = {ns_of(search, open->start), ns_of(search, event->time),
                                (double)tf_archive_ns(search->archive, ticks), open->region};
    const struct tf_profile_part *part = &search->profile->part;
    if (call.from < (double)part->from || call.to > (double)part->to || call.time < SHORTEST_NS)
        return;
    if (waits && search->thread->index == 0)
        keep_if_long(&search->found.waits[search->rank], call);
    else if (!waits && !is_open_already(event, event->depth))
        add_call(tally_of(search, open->region), call);
}

void tf_long_calls_add(struct tf_long_call_search *search, const struct tf_event *event)
{
    if (event->location != search->location) {
        end_location(search);
        begin_location(search, event->location);
    }
    if (!search->thread || !event->depth)
        return;
    if (search->reading == OF_SAMPLES) {
        add_samples(search, event);
        return;
    }
    if (search->reading == OF_CALLS_AND_STRETCHES)
        note_stretch(search, event);
    note_open_calls(search, event);
    if (event->kind == TF_EVENT_LEAVE)
        leave_call(search, event);
}

static bool lacks_calls(const struct tf_profile *profile)
{
    return profile->summary ? profile->summary->calls_kept < profile->summary->calls_seen
                            : profile->windows.count > 0;
}

static void add_complete(struct tf_long_call_search *search, uint64_t from, uint64_t to)
{
    const struct tf_profile_part *part = &search->profile->part;
    span_list *list = &search->complete;
    struct time_span span = {fmax((double)from, (double)part->from),
                             fmin((double)to, (double)part->to)};
    if (list->count && span.from <= list->at[list->count - 1].to)
        list->at[list->count - 1].to = fmax(list->at[list->count - 1].to, span.to);
    else if (span.from < span.to)
        *TF_APPEND(*list) = span;
}

struct tf_long_call_search *tf_long_calls_start(const struct tf_archive *archive,
                                                const struct tf_profile *profile)
{
    struct tf_long_call_search *search = tf_allocate(1, sizeof *search);
    search->archive = archive;
    search->profile = profile;
    search->location = TF_NONE;
    search->shortest_ticks = tf_archive_ticks(archive, (uint64_t)SHORTEST_NS);
    search->found.waits = tf_allocate(profile->ranks.count, sizeof *search->found.waits);
    search->is_reduced = lacks_calls(profile);
    if (!search->is_reduced)
        add_complete(search, 0, UINT64_MAX);
    /* A rank that lacks a slow window has waited through it. */
    TF_EACH (window, profile->windows)
        if (window->slow || !window->ranks || window->ranks >= profile->part.recorded_ranks)
            add_complete(search, window->from, window->to);
    return search;
}

struct tf_long_call_list tf_long_calls_finish(struct tf_long_call_search *search)
{
    end_location(search);
    struct tf_long_call_list found = search->found;
    free(search->complete.at);
    free(search->at_enter.at);
    free(search->tallies.at);
    free(search->sampled.stretches.at);
    free(search);
    return found;
}

void tf_long_call_list_free(struct tf_long_call_list *list, const struct tf_profile *profile)
{
    TF_EACH (calls, list->all)
        free(calls->longest.at);
    for (size_t rank = 0; rank < profile->ranks.count; rank++)
        free(list->waits[rank].at);
    free(list->all.at);
    free(list->waits);
}
