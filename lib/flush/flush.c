#include "flush/flush.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "flush/collective/ranks.h"
#include "flush/job/fit.h"
#include "flush/job/job.h"
#include "flush/job/outcome.h"
#include "flush/job/paths.h"
#include "flush/job/regions.h"
#include "flush/json/profile.h"
#include "flush/json/summary.h"
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/part_list.h"
#include "flush/state/directory.h"
#include "flush/suggest.h"
#include "flush/tree/forest.h"

static void unify_names(struct tf_flush *flush)
{
    tf_job_add_names(flush);
    TF_CALL_PARTS(flush, add_names, flush);
    tf_regions_unify(flush);
    tf_unify(&flush->tree, &flush->nodes, NULL);
}

static void prepare(struct tf_flush *flush)
{
    tf_paths_sum(flush);
    tf_forest_grow(flush);
    TF_CALL_PARTS(flush, prepare, flush);
}

static void tell(const struct tf_flush *flush, enum tf_flush_news news)
{
    if (flush->request->progress)
        flush->request->progress(news);
}

static void write_events(struct tf_flush *flush)
{
    tf_events_write(flush);
    tell(flush, TF_FLUSH_RANK_WRITTEN);
}

static void gather(struct tf_flush *flush)
{
    TF_CALL_PARTS(flush, gather, flush);
    tf_outcome_gather(flush);
}

static void write_json(struct tf_flush *flush)
{
    tf_profile_write(flush);
    tf_summary_write(flush);
    tf_suggestions_write(flush);
}

/* All ranks agree after each step that it has worked. */
static bool run_steps(struct tf_flush *flush)
{
    static void (*const steps[])(struct tf_flush *) = {
        tf_fit,          unify_names,  prepare,    tf_otf2_open,
        tf_otf2_connect, write_events, gather,     tf_definitions_write,
        tf_otf2_close,   tf_fit_check, write_json, tf_staging_commit,
    };
    for (unsigned i = 0; i < flush->part_count; i++)
        flush->parts[i] = (struct tf_part_instance){
            tf_flush_parts[i], tf_flush_alloc(flush, 1, tf_flush_parts[i]->state_size)};
    tf_reserve_ids(flush, TF_ID_ATTRIBUTE, TF_ATTRIBUTE_CUT_OFF + 1);
    tf_string(flush, "");
    tf_job_open(flush);
    if (!flush->error[0])
        tf_staging_create(flush);
    bool staged = !flush->error[0], ok = tf_agree(flush);
    for (size_t i = 0; ok && !flush->fit.retries && i < sizeof steps / sizeof *steps; i++) {
        steps[i](flush);
        ok = tf_agree(flush);
    }
    if (ok)
        return true;
    if (flush->archive) {
        tf_flush_fail(flush, "another rank has failed");
        tf_otf2_close(flush);
    }
    /* A barrier in two halves: all have closed their files before rank 0 removes them, and none
     * goes on to save its image before that has made room. */
    uint64_t all_closed = 0;
    tf_tree_reduce(&flush->tree, &all_closed, sizeof all_closed, tf_combine_max);
    if (staged)
        tf_staging_remove(flush);
    tf_broadcast(&flush->tree, &all_closed, sizeof all_closed);
    return false;
}

static bool attempt(const struct tf_flush_request *request, struct tf_table *modules,
                    struct tf_fit *fit)
{
    struct tf_transport *transport = request->transport;
    struct tf_part_instance parts[tf_flush_part_count];
    struct tf_outcome outcome = {0};
    struct tf_flush flush = {
        .request = request,
        .modules = modules,
        .tree = {transport, transport ? transport->rank : 0, transport ? transport->ranks : 1,
                 false},
        .regions = {.value_size = sizeof(struct tf_region_value)},
        .warnings = {.value_size = sizeof(bool)},
        .fit = *fit,
        .outcome = &outcome,
        .parts = parts,
        .part_count = tf_flush_part_count,
    };
    bool ok = run_steps(&flush);
    if (ok && !flush.fit.retries && flush.tree.rank == 0) {
        tell(&flush, TF_FLUSH_CLOSING);
        tf_outcome_print(&flush);
    }

    for (unsigned i = 0; i < tf_flush_part_count; i++) {
        if (parts[i].state && parts[i].part->release)
            parts[i].part->release(parts[i].state);
        free(parts[i].state);
    }
    tf_bytes_free(&outcome.missing);
    tf_bytes_free(&outcome.texts);
    tf_table_free(&flush.strings);
    tf_table_free(&flush.nodes);
    tf_table_free(&flush.regions);
    tf_table_free(&flush.warnings);
    tf_table_free(&flush.reductions);
    tf_bytes_free(&flush.kept);
    tf_bytes_free(&flush.scratch);
    free(flush.demangled);
    free(flush.region_uses);
    tf_forest_free(&flush);
    free(flush.locations);
    free((void *)flush.by_index);
    tf_bytes_free(&flush.selection.stretches);
    tf_bytes_free(&flush.windows);
    tf_bytes_free(&flush.fit.steps);
    *fit = flush.fit;
    return ok;
}

/* With `modules`, the image is a private mapping of a file: see tf_release_image. */
static bool flush_rank(const struct tf_flush_request *request, struct tf_table *modules)
{
    struct tf_fit fit = {0};
    while (attempt(request, modules, &fit)) {
        if (!fit.retries)
            return true;
        fit = (struct tf_fit){.attempt = fit.attempt + 1, .allowance = fit.allowance};
    }
    return false;
}

/* What the ranks that run in this process share. */
struct flush_run {
    struct tf_flush_request request;
    const char *const *paths; /* of the images, if they are recovered from files */
    uint32_t ranks;
    struct tf_table modules;
    bool ok;
};

/* Leaves the size at 0 if it fails, which makes the rank a missing one. */
static void map_image(const char *path, struct tf_flush_request *request)
{
    struct stat status;
    void *image = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, &status) == 0)
        image = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (image == MAP_FAILED) {
        tf_flush_say("cannot read %s: %m", path);
    } else {
        request->image = image;
        request->size = (size_t)status.st_size;
    }
    if (fd >= 0)
        close(fd);
}

static void recover_rank(struct tf_transport *transport, void *context)
{
    struct flush_run *run = context;
    struct tf_flush_request request = run->request;
    request.transport = transport;
    if (run->paths[transport->rank])
        map_image(run->paths[transport->rank], &request);
    run->ok = flush_rank(&request, &run->modules);
    if (request.size)
        munmap(request.image, request.size);
}

static void recover_ranks(struct flush_run *run)
{
    tf_modules_start(&run->modules);
    if (!tf_run_ranks(run->ranks, TF_FLUSH_STACK_SIZE, recover_rank, run)) {
        tf_flush_say("cannot write the trace to %s: %u ranks do not fit in one process",
                     run->request.directory, run->ranks);
        run->ok = false;
    }
    tf_modules_free(&run->modules);
}

static void flush_own_rank(struct tf_transport *unused, void *context)
{
    (void)unused;
    struct flush_run *run = context;
    run->ok = flush_rank(&run->request, NULL);
}

/* The flush runs in the C locale, for the sake of its numbers, and cannot be cancelled. A limit on
 * file size, or a closed standard error, must not end the program. */
static bool run_isolated(struct flush_run *run)
{
    int saved_errno = errno, cancel_state;
    tf_flush_is_mute = run->request.mute;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    locale_t plain_locale = newlocale(LC_ALL_MASK, "C", NULL), locale = uselocale(plain_locale);
    sigset_t fatal, blocked;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGXFSZ);
    sigaddset(&fatal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &fatal, &blocked);

    /* Any thread can end the program, and its stack may be a few pages. */
    bool needs_stack = run->request.live && syscall(SYS_gettid) != getpid();
    if (run->paths)
        recover_ranks(run);
    else if (!needs_stack || !tf_run_ranks(1, TF_FLUSH_STACK_SIZE, flush_own_rank, run))
        flush_own_rank(NULL, run);

    while (sigtimedwait(&fatal, NULL, &(struct timespec){0, 0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    uselocale(locale);
    if (plain_locale)
        freelocale(plain_locale);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return run->ok;
}

bool tf_flush(const struct tf_flush_request *request)
{
    return run_isolated(&(struct flush_run){.request = *request});
}

bool tf_recover_images(const char *const *paths, uint32_t ranks, const char *directory, bool quiet,
                       void (*progress)(enum tf_flush_news news))
{
    return run_isolated(&(struct flush_run){
        .request = {.directory = directory, .quiet = quiet, .progress = progress},
        .paths = paths,
        .ranks = ranks});
}
