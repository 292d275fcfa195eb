/* tracefit check. */
#include "analysis/validate.h"
#include "common/arguments.h"
#include "common/command.h"
#include "common/progress.h"
#include "read/archive/open.h"

#define LISTED_BY_DEFAULT 10

static void print_fault(const struct tf_faults *faults, enum tf_fault kind, const char *text)
{
    tf_progress_clear();
    printf("%s%s: ", faults->tolerated[kind] ? "warning: " : "", tf_fault_name(kind));
    tf_put_line_text(stdout, text, "");
    putchar('\n');
}

static int conclude(const struct tf_archive *archive, struct tf_matched matched, const char *path)
{
    const struct tf_faults *faults = &archive->faults;
    uint64_t listed = faults->listener->most;
    for (enum tf_fault kind = 0; kind < TF_FAULT_N; kind++)
        if (faults->counts[kind] > listed)
            print_fault(faults, kind,
                        tf_phrase("%s more of this kind; --all lists them",
                                  tf_count(faults->counts[kind] - listed).text)
                            .text);
    fflush(stdout);
    if (tf_fault_total(faults))
        return tf_fail("%s has %s", path, tf_plural(tf_fault_total(faults), "fault").text);
    printf("%s is sound: %s, %s, %s, %s, %s, %s\n", path, tf_plural(archive->ranks, "rank").text,
           tf_plural(archive->locations.count, "location").text,
           tf_plural(archive->events, "event").text, tf_plural(matched.messages, "message").text,
           tf_plural(matched.collectives, "collective").text,
           tf_plural(matched.teams, "thread team").text);
    return TF_EXIT_OK;
}

static int run(int argc, char **argv)
{
    const char *path;
    bool all = false;
    if (!tf_read_arguments(argc, argv, (struct tf_flag[]){{"--all", .given = &all}, {0}}, &path, 1,
                           "a trace"))
        return TF_EXIT_USAGE;
    struct tf_fault_listener listener = {all ? UINT64_MAX : LISTED_BY_DEFAULT, print_fault};
    struct tf_archive *archive = tf_archive_open(path, &listener);
    if (!archive)
        return TF_EXIT_FAILURE;
    int status = conclude(archive, tf_validate(archive), path);
    tf_archive_close(archive);
    return status;
}

TF_COMMAND(
    40, "check", "[--all] DIR", "Validate a trace",
    "DIR is an output directory, or the .otf2 file of a trace from any tool. Exits 0 if the\n"
    "trace is sound, and 1 with the faults listed.\n\n"
    "  --all  list every fault, not just the first ten of each kind\n",
    run)
