/* tracefit export. */
#include <stdlib.h>
#include <strings.h>

#include "commands/export/formats.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/output.h"
#include "read/archive/open.h"
#include "read/profile/load.h"

enum format { CALLGRIND, CSV, FOLDED, PERFETTO, FORMAT_N };

struct export_request {
    const char *trace, *file;
    enum format format;
    struct tf_ranges ranks;
    bool per_thread, force;
};

static bool export_timeline(const struct export_request *request)
{
    struct tf_output output;
    struct tf_archive *archive = tf_archive_open(request->trace, NULL);
    bool good = archive && tf_ranks_exist(&request->ranks, archive->ranks) &&
                tf_output_open(&output, request->file, request->force);
    if (good)
        good = tf_output_close(&output, tf_write_perfetto(output.file, archive, &request->ranks));
    tf_archive_close(archive);
    return good;
}

/* `name` is the title or the prefix. Only the threads that count are written. */
static void write_paths(const struct export_request *request, const struct tf_profile *profile,
                        FILE *file, const char *name)
{
    struct tf_call_tree tree = tf_merge_paths(profile);
    (request->format == CALLGRIND ? tf_write_callgrind : tf_write_folded)(file, profile, &tree,
                                                                          name);
    tf_call_tree_free(&tree);
}

static bool is_wanted(const struct export_request *request, const struct tf_profile *profile,
                      const struct tf_profile_rank *rank, const struct tf_profile_thread *thread)
{
    return thread->paths.count &&
           tf_ranges_contain(&request->ranks, (uint64_t)(rank - profile->ranks.at));
}

static char *file_of(const struct export_request *request, size_t rank, uint32_t thread)
{
    return tf_format("%s.%zu-%u", request->file, rank, thread);
}

/* All before any is written, lest the files of two runs end up mixed. */
static bool check_files(const struct export_request *request, const struct tf_profile *profile)
{
    bool good = true;
    TF_EACH (rank, profile->ranks) {
        TF_EACH (thread, rank->threads) {
            char *path = file_of(request, (size_t)(rank - profile->ranks.at), thread->index);
            if (good && is_wanted(request, profile, rank, thread))
                good = tf_output_check(path, request->force);
            free(path);
        }
    }
    return good;
}

/* Folded stacks go to `shared`. Callgrind has a file for each thread, as it has itself. */
static bool write_thread(const struct export_request *request, const struct tf_profile *profile,
                         const struct tf_profile_rank *rank, struct tf_profile_thread thread,
                         FILE *shared)
{
    size_t number = (size_t)(rank - profile->ranks.at);
    struct tf_profile_rank only_rank = {.threads = {&thread, 1, 1}};
    struct tf_profile only = *profile;
    only.ranks.at = &only_rank;
    only.ranks.count = 1;
    thread.counts = true;
    if (shared) {
        write_paths(request, &only, shared,
                    tf_phrase("rank %zu;thread %u;", number, thread.index).text);
        return true;
    }
    struct tf_output output;
    char *path = file_of(request, number, thread.index);
    bool good = tf_output_open(&output, path, request->force);
    if (good) {
        write_paths(request, &only, output.file,
                    tf_phrase("<rank %zu thread %u>", number, thread.index).text);
        good = tf_output_close(&output, true);
    }
    if (good)
        puts(path);
    free(path);
    return good;
}

static bool write_threads(const struct export_request *request, const struct tf_profile *profile,
                          FILE *shared)
{
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            if (is_wanted(request, profile, rank, thread) &&
                !write_thread(request, profile, rank, *thread, shared))
                return false;
    return true;
}

static bool write_profile(const struct export_request *request, struct tf_profile *profile)
{
    struct tf_output output;
    if (request->per_thread && request->format == CALLGRIND)
        return check_files(request, profile) && write_threads(request, profile, NULL);
    if (!tf_output_open(&output, request->file, request->force))
        return false;
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            thread->counts &=
                tf_ranges_contain(&request->ranks, (uint64_t)(rank - profile->ranks.at));
    if (request->format == CSV)
        tf_write_csv(output.file, profile, &request->ranks, request->per_thread);
    else if (request->per_thread)
        write_threads(request, profile, output.file);
    else
        write_paths(request, profile, output.file, request->format == CALLGRIND ? "<all>" : "");
    return tf_output_close(&output, true);
}

static bool export_profile(const struct export_request *request)
{
    struct tf_profile *profile = tf_profile_load(request->trace);
    bool good = profile && tf_ranks_exist(&request->ranks, profile->ranks.count) &&
                write_profile(request, profile);
    tf_profile_free(profile);
    return good;
}

static int run(int argc, char **argv)
{
    static const char *const formats[FORMAT_N] = {"callgrind", "csv", "folded", "perfetto"};
    struct export_request request = {0};
    const char *format = NULL, *ranks = NULL;
    const struct tf_flag flags[] = {
        {"--format", 'f', .value = &format},  {"--output", 'o', .value = &request.file},
        {"--ranks", .value = &ranks},         {"--per-thread", .given = &request.per_thread},
        {"--force", .given = &request.force}, {0}};
    if (!tf_read_arguments(argc, argv, flags, &request.trace, 1, "a trace"))
        return TF_EXIT_USAGE;
    if (!format)
        return tf_usage("--format is missing: callgrind, csv, folded or perfetto");
    while (request.format < FORMAT_N && strcasecmp(format, formats[request.format]) != 0)
        request.format++;
    if (request.format == FORMAT_N)
        return tf_usage("--format: '%s' is not callgrind, csv, folded or perfetto", format);
    if (!request.file)
        return tf_usage("-o FILE is missing; '-o -' writes to standard output");
    bool many_files = request.per_thread && request.format == CALLGRIND;
    if (many_files && strcasecmp(request.file, "-") == 0)
        return tf_usage("callgrind with --per-thread needs a file name: it writes several");
    if (!tf_read_ranks(ranks, &request.ranks))
        return TF_EXIT_USAGE;
    bool good = tf_output_check(request.file, request.force || many_files) &&
                (request.format == PERFETTO ? export_timeline : export_profile)(&request);
    tf_ranges_free(&request.ranks);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

TF_COMMAND(
    70, "export", "--format callgrind|csv|folded|perfetto [FLAGS] -o FILE DIR",
    "Convert a trace for KCachegrind, spreadsheets, flame-graph tools or Perfetto",
    "callgrind, csv and folded hold the totals of all calls, dropped ones too; csv has a row for\n"
    "each rank and function. perfetto holds the timeline, with an arrow for each message.\n\n"
    "  -o FILE       where to write; - is standard output\n"
    "  --ranks LIST  only these ranks, such as 0,4-7\n"
    "  --per-thread  do not merge threads; callgrind then writes FILE.RANK-THREAD\n"
    "  --force       replace FILE if it exists\n",
    run)
