#include "flush/flush.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "flush/collective/ranks.h"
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

static void create_parts(struct tf_flush *flush)
{
    flush->parts = tf_flush_alloc(flush, tf_flush_part_count, sizeof *flush->parts);
    flush->part_count = flush->parts ? tf_flush_part_count : 0;
    for (unsigned i = 0; i < flush->part_count; i++)
        flush->parts[i] = (struct tf_part_instance){
            tf_flush_parts[i], tf_flush_alloc(flush, 1, tf_flush_parts[i]->state_size)};
}

static void release_parts(struct tf_flush *flush)
{
    for (unsigned i = 0; i < flush->part_count; i++) {
        if (flush->parts[i].state && flush->parts[i].part->release)
            flush->parts[i].part->release(flush->parts[i].state);
        free(flush->parts[i].state);
    }
    free(flush->parts);
}

static void begin(struct tf_flush *flush)
{
    flush->outcome = tf_flush_alloc(flush, 1, sizeof *flush->outcome);
    create_parts(flush);
    tf_reserve_ids(flush, TF_ID_ATTRIBUTE, TF_ATTRIBUTE_CUT_OFF + 1);
    tf_string(flush, "");
    tf_job_open(flush);
}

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
    TF_CALL_PARTS(flush, prepare, flush);
}

static void write_locations(struct tf_flush *flush)
{
    tf_events_write(flush);
    tf_otf2_write_clock_offsets(flush);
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
        unify_names,          prepare,         tf_otf2_open,
        tf_otf2_connect,      write_locations, gather,
        tf_definitions_write, tf_otf2_close,   write_json,
        tf_staging_commit,
    };
    begin(flush);
    if (!flush->error[0])
        tf_staging_create(flush);
    bool staged = !flush->error[0], ok = tf_agree(flush);
    for (size_t i = 0; ok && i < sizeof steps / sizeof *steps; i++) {
        steps[i](flush);
        ok = tf_agree(flush);
    }
    if (ok)
        return true;
    tf_otf2_abandon(flush);
    /* A barrier in two halves: all have closed their files before rank 0 removes them, and none
     * goes on to save its image before that has made room. */
    uint64_t all_closed = 0;
    tf_tree_reduce(&flush->tree, &all_closed, sizeof all_closed, tf_combine_max);
    if (staged)
        tf_staging_remove(flush);
    tf_broadcast(&flush->tree, &all_closed, sizeof all_closed);
    return false;
}

static bool flush_rank(const struct tf_flush_request *request, struct tf_table *modules)
{
    struct tf_transport *transport = request->transport;
    struct tf_flush flush = {
        .request = request,
        .modules = modules,
        .tree = {transport, transport ? transport->rank : 0, transport ? transport->ranks : 1,
                 false},
        .regions = {.value_size = sizeof(struct tf_region_value)},
        .warnings = {.value_size = sizeof(struct tf_warning)},
    };
    bool ok = run_steps(&flush);
    if (ok && flush.tree.rank == 0)
        tf_outcome_print(&flush);

    release_parts(&flush);
    tf_outcome_free(flush.outcome);
    tf_table_free(&flush.strings);
    tf_table_free(&flush.nodes);
    tf_table_free(&flush.regions);
    tf_table_free(&flush.warnings);
    tf_table_free(&flush.reductions);
    tf_bytes_free(&flush.kept);
    tf_bytes_free(&flush.scratch);
    free(flush.demangled);
    free(flush.region_uses);
    free(flush.locations);
    return ok;
}

struct lone_rank {
    const struct tf_flush_request *request;
    bool ran, ok;
};

static void flush_lone_rank(struct tf_transport *unused, void *context)
{
    (void)unused;
    struct lone_rank *rank = context;
    rank->ran = true;
    rank->ok = flush_rank(rank->request, NULL);
}

/* Any thread can end the program, and its stack may be a few pages. */
static bool flush_on_ample_stack(const struct tf_flush_request *request)
{
    struct lone_rank rank = {.request = request};
    if (syscall(SYS_gettid) != getpid())
        tf_run_ranks(1, TF_FLUSH_STACK_SIZE, flush_lone_rank, &rank);
    return rank.ran ? rank.ok : flush_rank(request, NULL);
}

/* The flush runs in the C locale, for the sake of its numbers, and cannot be cancelled. This is
 * what the program had set. It is counted, since ranks that share a thread come and go in any
 * order. */
static _Thread_local struct {
    unsigned users;
    locale_t plain_locale, locale;
    int cancel_state;
} program;

static void isolate_from_program(void)
{
    if (program.users++)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &program.cancel_state);
    if ((program.plain_locale = newlocale(LC_ALL_MASK, "C", NULL)))
        program.locale = uselocale(program.plain_locale);
}

static void restore_program(void)
{
    if (--program.users)
        return;
    if (program.plain_locale) {
        uselocale(program.locale);
        freelocale(program.plain_locale);
    }
    pthread_setcancelstate(program.cancel_state, NULL);
}

bool tf_flush_mapped(const struct tf_flush_request *request, struct tf_table *modules)
{
    int saved_errno = errno;
    tf_flush_is_mute = request->mute;
    isolate_from_program();
    /* A limit on file size, or a closed standard error, must not end the program. */
    sigset_t fatal, blocked;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGXFSZ);
    sigaddset(&fatal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &fatal, &blocked);

    bool ok = request->live ? flush_on_ample_stack(request) : flush_rank(request, modules);

    while (sigtimedwait(&fatal, NULL, &(struct timespec){0, 0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    restore_program();
    errno = saved_errno;
    return ok;
}

bool tf_flush(const struct tf_flush_request *request)
{
    return tf_flush_mapped(request, NULL);
}
