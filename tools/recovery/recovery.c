#include "recovery/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/findings/crash.h"
#include "analysis/findings/job_end.h"
#include "common/command.h"
#include "common/progress.h"
#include "flush/flush.h"
#include "flush/state/directory.h"
#include "read/archive/files.h"
#include "read/images/images.h"
#include "read/profile/stored.h"
#include "read/summary/summary.h"

struct job {
    char id[17];
    const char **paths; /* by rank */
    uint32_t ranks, present;
};

enum contents { NO_TRACE, OTHER_TRACE, FEWER_RANKS, SAME_TRACE };

/* The summary of a trace that can be opened, or null. */
static struct tf_summary *summary_of_trace(const char *directory)
{
    return tf_has_file(directory, "traces.otf2") && tf_archive_files_are_whole(directory)
               ? tf_summary_read(directory, (struct tf_error){0})
               : NULL;
}

static enum contents look_into(const char *directory, const struct job *job)
{
    if (!tf_has_file(directory, TF_SUMMARY_FILE))
        return NO_TRACE;
    struct tf_summary *summary = summary_of_trace(directory);
    enum contents contents = !summary || strcmp(summary->job, job->id) != 0       ? OTHER_TRACE
                             : summary->missing_ranks > job->ranks - job->present ? FEWER_RANKS
                                                                                  : SAME_TRACE;
    tf_summary_free(summary);
    return contents;
}

static void show_progress(enum tf_flush_news news)
{
    if (news == TF_FLUSH_RANK_WRITTEN)
        tf_progress_add(1);
    else
        tf_progress_clear();
}

static void say_how_it_ended(const char *directory)
{
    struct tf_summary *summary = tf_summary_read(directory, (struct tf_error){0});
    bool ended_early = summary && !summary->complete && strcmp(summary->state, "snapshot") != 0;
    tf_summary_free(summary);
    struct tf_profile *profile = tf_allocate(1, sizeof *profile);
    struct tf_findings found = {0};
    if (ended_early && tf_profile_read_endings(profile, directory))
        tf_find_crash(&found, profile);
    TF_EACH (finding, found.findings) {
        tf_warn("%s", finding->headline);
        if (tf_job_end(profile).kind == TF_JOB_STOPPED)
            tf_warn("'tracefit report' says whether it was stuck, and where");
    }
    tf_findings_free(&found);
    tf_profile_free(profile);
}

/* A trace that is there stays: one from more images goes into a numbered folder beside it. */
static int recover_job(const struct tf_recovery *recovery, const struct job *job, bool alone)
{
    const char *directory = recovery->directories[0];
    char path[PATH_MAX];
    for (unsigned attempt = !alone;; attempt++) {
        int length = attempt == 0 ? snprintf(path, sizeof path, "%s", directory)
                     : attempt == 1
                         ? snprintf(path, sizeof path, "%s/job-%s", directory, job->id)
                         : snprintf(path, sizeof path, "%s/job-%s-%u", directory, job->id, attempt);
        if (length >= PATH_MAX)
            return tf_fail("cannot write to %s: %s", directory, strerror(ENAMETOOLONG));
        enum contents contents = look_into(path, job);
        if (contents == SAME_TRACE) {
            tf_warn("nothing to do: the trace is %s/traces.otf2", path);
            return TF_EXIT_OK;
        }
        if (contents == NO_TRACE)
            break;
    }
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return tf_fail("cannot make %s: %s", path, strerror(errno));
    tf_progress_start("recovering", job->ranks > 1 ? job->ranks : 0);
    bool good = tf_recover_images(job->paths, job->ranks, path, recovery->quiet, show_progress);
    tf_progress_end();
    if (good && !recovery->quiet)
        say_how_it_ended(path);
    return good ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

/* What most images say, so that one with a damaged header does not decide. */
static uint32_t count_ranks(const struct tf_found_image *images, size_t count)
{
    uint32_t ranks = 0;
    for (size_t i = 0, lead = 0; i < count; i++) {
        if (!lead)
            ranks = images[i].ranks;
        lead = images[i].ranks == ranks ? lead + 1 : lead - 1;
    }
    return ranks > images[count - 1].rank ? ranks : images[count - 1].rank + 1;
}

static int recover_images(const struct tf_recovery *recovery, const struct tf_found_image *images,
                          size_t count, bool alone)
{
    struct job job = {.ranks = count_ranks(images, count)};
    snprintf(job.id, sizeof job.id, "%016" PRIx64, images[0].job);
    if (job.ranks > TF_MAX_RECOVERED_RANKS)
        return tf_fail("%s is of a job with %u ranks, more than the %u that can be recovered",
                       images[count - 1].path, job.ranks, TF_MAX_RECOVERED_RANKS);
    job.paths = tf_allocate(job.ranks, sizeof *job.paths);
    for (size_t i = 0; i < count; i++) {
        if (job.paths[images[i].rank]) {
            tf_warn("leaving out %s: %s is of the same rank", images[i].path,
                    job.paths[images[i].rank]);
        } else {
            job.paths[images[i].rank] = images[i].path;
            job.present++;
        }
    }
    int status = recover_job(recovery, &job, alone);
    free(job.paths);
    return status;
}

static int recover_all(const struct tf_recovery *recovery, const struct tf_found_images *images)
{
    size_t jobs = 0;
    for (size_t i = 0; i < images->found.count; i++)
        jobs += i == 0 || images->found.at[i].job != images->found.at[i - 1].job;
    if (jobs > 1)
        tf_warn("the images are those of %zu jobs: each gets a folder of its own", jobs);
    int status = TF_EXIT_OK;
    for (size_t first = 0, end = 0; first < images->found.count; first = end) {
        while (end < images->found.count &&
               images->found.at[end].job == images->found.at[first].job)
            end++;
        if (recover_images(recovery, &images->found.at[first], end - first, jobs == 1) !=
            TF_EXIT_OK)
            status = TF_EXIT_FAILURE;
    }
    return status;
}

static int without_images(const char *directory)
{
    struct tf_summary *summary = summary_of_trace(directory);
    if (!summary)
        return tf_fail("%s holds no images (*" TF_IMAGE_SUFFIX ")%s", directory,
                       tf_has_file(directory, TF_SUMMARY_FILE) ? ", and its trace is damaged" : "");
    tf_summary_free(summary);
    tf_warn("nothing to do: the trace is %s/traces.otf2", directory);
    return TF_EXIT_OK;
}

static int recover_locked(const struct tf_recovery *recovery, int fd)
{
    struct tf_found_images images = {0};
    int status = TF_EXIT_OK;
    for (size_t i = 0; i < recovery->directory_count && status == TF_EXIT_OK; i++) {
        int error = tf_images_find(recovery->directories[i], &images);
        if (error)
            status = tf_fail("cannot read %s: %s", recovery->directories[i], strerror(error));
    }
    if (status != TF_EXIT_OK || (!images.found.count && images.unreadable))
        status = TF_EXIT_FAILURE;
    else if (images.found.count)
        status = recover_all(recovery, &images);
    else
        status = without_images(recovery->directories[0]);

    if (status == TF_EXIT_OK)
        unlinkat(fd, TF_CLAIM_FILE, 0);
    for (size_t i = 0; status == TF_EXIT_OK && recovery->remove_images && i < images.found.count;
         i++)
        unlink(images.found.at[i].path);
    tf_images_free(&images);
    return status;
}

int tf_recover(const struct tf_recovery *recovery)
{
    const char *output = recovery->directories[0];
    int fd = open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return tf_fail("cannot read %s: %s", output, strerror(errno));
    /* Not every file system has locks; there, two at once are not caught. */
    int status = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
                     ? tf_fail("another tracefit recover is at work in %s", output)
                     : recover_locked(recovery, fd);
    close(fd);
    return status;
}
