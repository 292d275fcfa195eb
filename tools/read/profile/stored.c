#include "read/profile/stored.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "flush/job/efficiency.h"
#include "read/archive/files.h"
#include "read/profile/code.h"
#include "read/profile/locks.h"
#include "read/profile/narrow.h"
#include "read/profile/rated.h"
#include "read/profile/stacks.h"
#include "read/profile/waiting.h"
#include "read/summary/json.h"

static json_int_t field(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

static uint64_t amount(const json_t *array, size_t index)
{
    return field(array, index) > 0 ? (uint64_t)field(array, index) : 0;
}

static unsigned find_word(const char *word, const char *(*name_of)(unsigned), unsigned count)
{
    while (count-- > 1)
        if (strcmp(word, name_of(count)) == 0)
            return count;
    return 0;
}

/* An output without errors has estimates that may be off by as much as they say. */
static uint64_t error_of(const json_t *region, const char *key, uint64_t estimate)
{
    return json_object_get(region, key) ? tf_json_count(region, key) : estimate;
}

static void read_estimates(struct tf_profile_function *function, const json_t *region)
{
    function->missed_calls = tf_json_count(region, "missed_calls");
    uint64_t missed_time = tf_json_count(region, "missed_ns");
    /* Before there were trees, the estimates were on no path. */
    if (!json_object_get(region, "estimated")) {
        function->calls = function->missed_calls;
        function->inclusive = function->unplaced_time = missed_time;
    }
    function->has_error = function->throttled || json_object_get(region, "throttled_callees_ns");
    function->calls_error = error_of(region, "missed_calls_error", function->missed_calls);
    function->time_error = error_of(region, "missed_error_ns", missed_time) +
                           tf_json_count(region, "throttled_callees_error_ns");
    function->stalls = tf_json_count(region, "stalls");
    function->stalled_time = tf_json_count(region, "stalled_ns");
    function->longest_stall = tf_json_count(region, "longest_stall_ns");
}

static uint32_t read_estimated(const json_t *fields)
{
    uint32_t estimated = 0;
    TF_EACH_ITEM (item, fields) {
        const char *name = json_is_string(item) ? json_string_value(item) : "";
        estimated |= strcmp(name, "calls") == 0          ? TF_ESTIMATED_CALLS
                     : strcmp(name, "inclusive_ns") == 0 ? TF_ESTIMATED_INCLUSIVE
                     : strcmp(name, "exclusive_ns") == 0 ? TF_ESTIMATED_EXCLUSIVE
                                                         : 0;
    }
    return estimated;
}

static void read_function(struct tf_profile *profile, const json_t *region)
{
    struct tf_profile_function *function = TF_APPEND(profile->functions);
    function->name = tf_copy_text(tf_json_text(region, "name"));
    function->is_setup = tf_is_mpi_setup(function->name);
    function->mangled = tf_copy_text(tf_json_text(region, "mangled"));
    function->file = tf_copy_text(tf_json_text(region, "file"));
    function->line = (uint32_t)tf_json_count(region, "line");
    function->throttled = json_is_true(json_object_get(region, "throttled"));
    read_estimates(function, region);
    tf_profile_read_code(profile, function, region);
    function->estimated = read_estimated(json_object_get(region, "estimated"));
    function->activity =
        find_word(tf_json_text(region, "activity"), tf_activity_name, TF_ACTIVITY_N);
    function->class_ = TF_CLASS_FUNCTION;
    for (unsigned class_ = 0; class_ < TF_CLASS_N; class_++)
        if (strcmp(tf_json_text(region, "class"), tf_class_name(class_)) == 0)
            function->class_ = class_;
}

static bool read_paths(const struct tf_profile *profile, struct tf_profile_thread *thread,
                       const json_t *source)
{
    thread->paths.count = 0;
    thread->outside = tf_json_count(source, "outside_ns");
    TF_EACH_ITEM (path, json_object_get(source, "paths")) {
        json_int_t parent = field(path, 0);
        if (json_array_size(path) < 6 || parent >= (json_int_t)thread->paths.count ||
            amount(path, 1) >= profile->functions.count)
            return false;
        *TF_APPEND(thread->paths) =
            (struct tf_profile_path){.parent = parent < 0 ? TF_NONE : (uint32_t)parent,
                                     .function = (uint32_t)amount(path, 1),
                                     .calls = amount(path, 2),
                                     .inclusive = amount(path, 3),
                                     .exclusive = amount(path, 4),
                                     .flags = (uint32_t)amount(path, 5)};
    }
    return true;
}

static bool read_thread(const struct tf_profile *profile, struct tf_profile_thread *thread,
                        const json_t *source)
{
    const json_t *tree = json_object_get(source, "tree"),
                 *worker = json_object_get(source, "worker");
    thread->name = tf_copy_text(tf_json_text(source, "name"));
    thread->index = (uint32_t)tf_json_count(source, "index");
    thread->kind = find_word(tf_json_text(source, "kind"), tf_thread_kind_name, TF_THREAD_KIND_N);
    thread->has_tree = json_is_object(tree);
    thread->outside_estimated = thread->has_tree && tf_json_count(tree, "outside_ns") !=
                                                        tf_json_count(source, "outside_ns");
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        thread->before[activity] =
            (double)amount(json_object_get(source, "before_init_ns"), activity);
    thread->parallel_before = (double)tf_json_count(source, "parallel_before_init_ns");
    if (!read_paths(profile, thread, source))
        return false;
    if (worker)
        thread->is_worker = json_is_true(worker) && thread->index > 0;
    else
        tf_profile_classify(profile, thread);
    tf_rate_thread(profile, thread);
    TF_EACH (path, thread->paths)
        thread->samples += thread->kind == TF_THREAD_SAMPLES ? path->calls : 0;
    return !thread->has_tree || read_paths(profile, thread, tree);
}

/* Adds the times of one lane of the series to an interval, and to the lane's thread. */
static void read_lane(const struct tf_profile *profile, struct tf_profile_rank *rank,
                      const json_t *lane, const json_t *times, struct tf_profile_span *span)
{
    struct tf_profile_thread *own = NULL;
    TF_EACH (thread, rank->threads)
        if (json_is_integer(lane) && thread->index == json_integer_value(lane))
            own = thread;
    bool workers = json_is_string(lane) ? strcmp(json_string_value(lane), "workers") == 0
                                        : own && own->is_worker;
    if (!workers && (!own || own->index != 0))
        return;
    double overlap = tf_overlap(span, (double)profile->part.from, (double)profile->part.to);
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
        (workers ? span->workers : span->main)[activity] += (double)amount(times, activity);
        if (own)
            own->in_part[activity] += overlap * (double)amount(times, activity);
    }
    if (own)
        own->has_lane = true;
}

static bool read_interval(const struct tf_profile *profile, struct tf_profile_rank *rank,
                          const json_t *lanes, const json_t *source)
{
    struct tf_profile_interval *interval = TF_APPEND(rank->intervals);
    interval->all.start = (double)amount(source, 0);
    interval->all.end = (double)amount(source, 1);
    interval->run_queue_wait = (double)amount(source, 2);
    interval->paths = (double)amount(source, 5);
    TF_EACH_ITEM (times, json_array_get(source, 3))
        read_lane(profile, rank, json_array_get(lanes, times_index), times, &interval->all);
    TF_EACH_ITEM (share, json_array_get(source, 4)) {
        if (amount(share, 0) >= profile->functions.count)
            return false;
        *TF_APPEND(interval->shares) = (struct tf_profile_share){
            (uint32_t)amount(share, 0), (float)amount(share, 1), (float)amount(share, 2)};
    }
    return interval->all.end > interval->all.start;
}

/* Where samples stand in for hooks, the intervals give them their CPU time, and leave a construct
 * around them the time that its thread waited for a CPU. That is not the construct's own. */
static void trim_constructs(const struct tf_profile *profile, struct tf_profile_rank *rank)
{
    struct construct {
        double in_trees, in_intervals;
    } *times = tf_allocate(profile->functions.count, sizeof *times);
    TF_EACH (thread, rank->threads)
        TF_EACH (path, thread->paths)
            if (thread->kind == TF_THREAD_PROGRAM)
                times[path->function].in_trees += (double)path->exclusive;
    TF_EACH (interval, rank->intervals)
        TF_EACH (share, interval->shares)
            times[share->function].in_intervals += share->exclusive;
    TF_EACH (interval, rank->intervals)
        TF_EACH (share, interval->shares) {
            const struct tf_profile_function *function = &profile->functions.at[share->function];
            struct construct time = times[share->function];
            if (function->class_ != TF_CLASS_FUNCTION && function->activity == TF_ACTIVITY_USEFUL &&
                time.in_trees < time.in_intervals)
                share->exclusive *= (float)(time.in_trees / time.in_intervals);
        }
    free(times);
}

static bool read_rank(struct tf_profile *profile, const json_t *source)
{
    if (tf_json_count(source, "rank") != profile->ranks.count)
        return false;
    struct tf_profile_rank *rank = TF_APPEND(profile->ranks);
    rank->host = tf_copy_text(tf_json_text(source, "host"));
    rank->missing = strcmp(tf_json_text(source, "state"), "missing") == 0;
    rank->start = tf_json_count(source, "start_ns");
    rank->end = tf_json_count(source, "end_ns");
    TF_EACH_ITEM (thread, json_object_get(source, "threads"))
        if (!read_thread(profile, TF_APPEND(rank->threads), thread))
            return false;
    tf_profile_read_locks(profile, rank, source);
    tf_profile_read_ending(profile, source);
    TF_EACH_ITEM (untimed, json_object_get(source, "untimed"))
        if (amount(untimed, 0) < profile->functions.count)
            profile->functions.at[amount(untimed, 0)].calls += amount(untimed, 1);
    TF_EACH_ITEM (sent, json_object_get(source, "sent"))
        *TF_APPEND(rank->sent) = (struct tf_profile_traffic){(uint32_t)amount(sent, 0),
                                                             amount(sent, 1), amount(sent, 2)};
    if (!tf_profile_read_machine(&rank->machine, json_object_get(source, "machine"),
                                 profile->functions.count))
        return false;
    const json_t *series = json_object_get(source, "series");
    rank->share_limit = (uint32_t)tf_json_count(series, "most_functions");
    TF_EACH_ITEM (interval, json_object_get(series, "intervals"))
        if (!read_interval(profile, rank, json_object_get(series, "lanes"), interval))
            return false;
    if (rank->threads.count && rank->threads.at->has_tree && !tf_is_instrumented(profile, rank))
        trim_constructs(profile, rank);
    return true;
}

/* Returns null, or what is wrong with the line. Lines of unknown kinds are skipped. */
static const char *read_line(struct tf_profile *profile, const json_t *line, uint64_t *ranks)
{
    if (!profile->program) {
        if (strcmp(tf_json_text(line, "kind"), "tracefit-profile") != 0)
            return "this is not a tracefit profile";
        if (tf_json_count(line, "format") != 1)
            return TF_OTHER_FORMAT;
        profile->program = tf_copy_text(tf_json_text(line, "program"));
        profile->duration = tf_json_count(line, "duration_ns");
        tf_profile_read_modules(profile, line);
        *ranks = tf_json_count(line, "ranks");
    } else if (json_object_get(line, "regions")) {
        TF_EACH_ITEM (region, json_object_get(line, "regions"))
            read_function(profile, region);
    } else if (json_object_get(line, "rank")) {
        if (!read_rank(profile, line))
            return "a rank, path or interval is out of place";
        tf_job_waiting_read(&profile->waiting, (uint32_t)profile->ranks.count - 1, *ranks,
                            json_object_get(line, "waiting"));
    }
    return NULL;
}

static bool read_lines(struct tf_profile *profile, const char *path, FILE *file, bool only_endings,
                       struct tf_error cause)
{
    char *buffer = NULL;
    size_t room = 0, number = 0;
    uint64_t ranks = 1;
    json_error_t error;
    const char *problem = NULL;
    while (!problem && getline(&buffer, &room, file) > 0) {
        number++;
        tf_progress_add(strlen(buffer));
        if (tf_json_is_blank(buffer))
            continue;
        json_t *line = tf_json_parse(buffer, &error);
        problem = line ? read_line(profile, line, &ranks) : error.text;
        json_decref(line);
        if (only_endings && profile->ranks.count)
            tf_leave_out_rank(&profile->ranks.at[profile->ranks.count - 1]);
    }
    free(buffer);
    if (!problem && (profile->ranks.count != ranks || ranks == 0))
        problem = "the file ends before its last rank";
    return !problem || tf_error_at(cause, path, (unsigned)number, "%s", problem);
}

static bool read_summary(struct tf_profile *profile, const char *directory, struct tf_error cause)
{
    if (!(profile->summary = tf_summary_read(directory, cause)))
        return false;
    TF_EACH (function, profile->summary->functions)
        if (function->region < profile->functions.count)
            profile->functions.at[function->region].kept = function->kept;
    tf_profile_read_older_endings(profile);
    TF_EACH (window, profile->summary->windows)
        *TF_APPEND(profile->windows) = *window;
    return true;
}

static bool read_files(struct tf_profile *profile, const char *directory, bool only_endings,
                       struct tf_error cause)
{
    char *path = tf_format("%s/profile.jsonl", directory);
    tf_progress_start("reading the profile", tf_file_size(path));
    FILE *file = fopen(path, "r");
    if (!file)
        tf_error_set(cause, "cannot read %s: %s", path, strerror(errno));
    bool good = file && read_lines(profile, path, file, only_endings, cause) &&
                read_summary(profile, directory, cause);
    if (file)
        fclose(file);
    tf_progress_end();
    free(path);
    return good;
}

bool tf_profile_read_stored(struct tf_profile *profile, const char *directory,
                            struct tf_error cause)
{
    return read_files(profile, directory, false, cause);
}

bool tf_profile_read_endings(struct tf_profile *profile, const char *directory)
{
    bool good = read_files(profile, directory, true, (struct tf_error){0});
    profile->part.to = profile->duration;
    return good;
}
