/* tracefit slice. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/slice/copy.h"
#include "common/arguments.h"
#include "common/cleanup.h"
#include "common/command.h"
#include "common/progress.h"
#include "flush/otf2/archive.h"
#include "read/archive/open.h"
#include "read/archive/otf2_errors.h"

struct slice_request {
    const char *trace, *directory;
    uint64_t from, to, min_duration; /* ns */
};

/* OTF2 makes the directories that do not exist. */
static void add_directories_to_cleanup(const char *directory)
{
    char *path = tf_format("%s/traces/", directory);
    for (char *end = path; (end = strchr(end + 1, '/'));) {
        struct stat status;
        *end = '\0';
        if (lstat(path, &status) != 0)
            tf_cleanup_add(path);
        *end = '/';
    }
    free(path);
}

static void add_file_to_cleanup(const char *directory, const char *name)
{
    char *path = tf_format("%s/%s", directory, name);
    tf_cleanup_add(path);
    free(path);
}

static void add_files_to_cleanup(const struct tf_archive *archive, const char *directory)
{
    TF_EACH (location, archive->locations) {
        add_file_to_cleanup(directory, tf_phrase("traces/%" PRIu64 ".def", location->id).text);
        add_file_to_cleanup(directory, tf_phrase("traces/%" PRIu64 ".evt", location->id).text);
    }
    add_file_to_cleanup(directory, "traces.def");
    add_file_to_cleanup(directory, "traces.marker");
    add_file_to_cleanup(directory, "traces.otf2");
}

static bool write_archive(struct tf_copy *copy, const char *directory)
{
    uint64_t event_chunk, definition_chunk;
    OTF2_Reader_GetChunkSize(copy->plan->archive->reader, &event_chunk, &definition_chunk);
    tf_otf2_error();
    add_directories_to_cleanup(directory);
    copy->target = OTF2_Archive_Open(directory, "traces", OTF2_FILEMODE_WRITE, event_chunk,
                                     definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    /* The last step fails if another command has begun an archive there. */
    if (!copy->target || tf_otf2_write_by_chunks(copy->target, NULL) != OTF2_SUCCESS ||
        OTF2_Archive_SetSerialCollectiveCallbacks(copy->target) != OTF2_SUCCESS)
        return false;
    add_files_to_cleanup(copy->plan->archive, directory);
    /* After a failed write the library's state is not fit to be closed. */
    return tf_copy_events(copy) && tf_copy_definitions(copy) &&
           OTF2_Archive_Close(copy->target) == OTF2_SUCCESS && !tf_otf2_has_failed();
}

static int write_slice(const struct tf_plan *plan, const char *directory, bool whole)
{
    const struct tf_archive *archive = plan->archive;
    struct tf_copy copy = {.plan = plan,
                           .counts = tf_allocate(archive->locations.count, sizeof *copy.counts),
                           .whole = whole};
    tf_progress_start("writing", 0);
    bool good = write_archive(&copy, directory);
    tf_progress_end();
    uint64_t events = 0;
    for (size_t i = 0; i < archive->locations.count; i++)
        events += copy.counts[i];
    free(copy.counts);
    if (!good) {
        tf_cleanup_run();
        return tf_fail("cannot write %s: %s", directory, tf_otf2_error());
    }
    tf_cleanup_cancel();
    if (copy.not_copied)
        tf_warn("%s of tasks, one-sided communication, I/O and the like were left out",
                tf_plural(copy.not_copied, "record").text);
    printf("%s has %s of %s\n", directory, tf_count(events).text,
           tf_plural(archive->events, "event").text);
    return TF_EXIT_OK;
}

static int slice(const struct slice_request *request, struct tf_plan *plan)
{
    const struct tf_archive *archive = plan->archive;
    uint64_t from = tf_archive_ticks(archive, request->from);
    uint64_t to = request->to == UINT64_MAX ? UINT64_MAX : tf_archive_ticks(archive, request->to);
    if (!archive->has_clock || tf_fault_total(&archive->faults))
        return tf_fail("the definitions of %s have faults; 'tracefit check' lists them",
                       request->trace);
    if (!tf_ranks_exist(&plan->ranks, archive->ranks))
        return TF_EXIT_FAILURE;
    if (from > archive->length)
        return tf_fail("--from lies after the end of the trace, which is %s long",
                       tf_time((double)tf_archive_ns(archive, archive->length)).text);
    plan->from = from ? archive->start + from : 0;
    plan->to = to < archive->length ? archive->start + to : UINT64_MAX;
    plan->min_duration = tf_archive_ticks(archive, request->min_duration);
    if (!tf_plan_make(plan))
        return TF_EXIT_FAILURE;
    const struct tf_range *ranks = plan->ranks.at;
    return write_slice(plan, request->directory,
                       from == 0 && to >= archive->length && request->min_duration == 0 &&
                           ranks->first == 0 && ranks->last >= archive->ranks - 1);
}

static bool is_free(const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing) {
        if (errno == ENOENT)
            return true;
        tf_fail("cannot write to %s: %s", directory, strerror(errno));
        return false;
    }
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(listing);
    if (!empty)
        tf_fail("%s is not empty; choose another name", directory);
    return empty;
}

static int run(int argc, char **argv)
{
    struct slice_request request = {.to = UINT64_MAX};
    struct tf_plan plan = {0};
    const char *from = NULL, *to = NULL, *min_duration = NULL, *ranks = NULL;
    const struct tf_flag flags[] = {{"--output", 'o', .value = &request.directory},
                                    {"--from", .value = &from},
                                    {"--to", .value = &to},
                                    {"--min-duration", .value = &min_duration},
                                    {"--ranks", .value = &ranks},
                                    {"--no-metrics", .given = &plan.no_metrics},
                                    {0}};
    if (!tf_read_arguments(argc, argv, flags, &request.trace, 1, "a trace") ||
        !tf_read_time("--from", from, &request.from) || !tf_read_time("--to", to, &request.to) ||
        !tf_read_time("--min-duration", min_duration, &request.min_duration))
        return TF_EXIT_USAGE;
    if (!request.directory)
        return tf_usage("-o DIR2 is missing");
    if (strcmp(request.directory, "-") == 0)
        return tf_usage("a slice is a directory, and cannot go to standard output");
    if (request.from >= request.to)
        return tf_usage("--from must lie before --to");
    if (!tf_read_ranks(ranks, &plan.ranks))
        return TF_EXIT_USAGE;
    int status = TF_EXIT_FAILURE;
    if (is_free(request.directory) && (plan.archive = tf_archive_open(request.trace, NULL)))
        status = slice(&request, &plan);
    tf_archive_close(plan.archive);
    tf_plan_free(&plan);
    return status;
}

TF_COMMAND(80, "slice",
           "[--from T] [--to T] [--ranks LIST] [--min-duration T] [--no-metrics] -o DIR2 DIR",
           "Cut a smaller valid trace out of one",
           "Times count from the start of the trace and have a unit: 10us, 1.5s, 6h. A message or\n"
           "collective stays only if all its ends do.\n\n"
           "  --from T, --to T  the stretch; calls that reach over its edges are cut there\n"
           "  --ranks LIST      only the events of these ranks, such as 0,4-7\n"
           "  --min-duration T  only calls that are at least this long\n"
           "  --no-metrics      no metrics and counters; ViTE needs this\n"
           "  -o DIR2           a directory that is new or empty\n",
           run)
