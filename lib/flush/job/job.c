#include "flush/job/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "flush/job/clock.h"
#include "flush/job/numbering.h"
#include "image/openmp.h"

#define MAX_PLACE 512

static int by_index(const void *a, const void *b)
{
    const struct tf_location *x = a, *y = b;
    return tf_compare(x->index, y->index);
}

static void find_locations(struct tf_flush *flush)
{
    static const struct tf_thread no_thread;
    struct tf_list list = TF_LIST(flush, flush->image.header.threads, struct tf_thread);
    struct tf_location *locations = tf_flush_alloc(flush, list.count + 1, sizeof *locations);
    uint32_t count = 0;
    bool has_first = false;
    for (uint32_t i = 0; locations && i < list.count; i++) {
        const struct tf_thread *thread = TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_thread);
        if (thread->index > TF_MAX_THREADS || thread->kind >= TF_THREAD_KIND_N) {
            tf_image_damaged(&flush->image, "a thread's entry is broken");
            continue;
        }
        has_first |= thread->index == 0;
        locations[count++] =
            (struct tf_location){.thread = thread, .index = thread->index, .kind = thread->kind};
    }
    free(list.refs);
    if (!locations)
        return;
    if (!has_first)
        locations[count++].thread = &no_thread;
    qsort(locations, count, sizeof *locations, by_index);
    flush->locations = locations;
    for (uint32_t i = 0; i < count; i++) {
        if (i && locations[i].index == locations[flush->location_count - 1].index)
            tf_image_damaged(&flush->image, "two threads have one index");
        else
            locations[flush->location_count++] = locations[i];
    }
    tf_number_locations(flush);
}

static unsigned badness_of_state(unsigned state)
{
    /* One rank's death says more than the kill that the launcher answers it with. */
    return state == TF_IMAGE_DIED        ? 3
           : state == TF_IMAGE_RECORDING ? 2
                                         : state == TF_IMAGE_SNAPSHOT;
}

static unsigned badness_of_signal(unsigned signal)
{
    return !signal ? 0 : signal == SIGTERM || signal == SIGINT ? 1 : 2;
}

static void combine_jobs(void *into, const void *from)
{
    struct tf_flush_job *job = into;
    const struct tf_flush_job *other = from;
    if (!job->present)
        job->id = other->id;
    if (other->start_ns < job->start_ns)
        job->start_ns = other->start_ns;
    tf_combine_max(&job->end_ns, &other->end_ns);
    tf_combine_max(&job->clock_error_ns, &other->clock_error_ns);
    tf_combine_max(&job->budget, &other->budget);
    job->locations += other->locations;
    job->present += other->present;
    job->missing += other->missing;
    if (badness_of_state(other->state) > badness_of_state(job->state))
        job->state = other->state;
    if (badness_of_signal(other->signal) > badness_of_signal(job->signal))
        job->signal = other->signal;
    job->hooks |= other->hooks;
    job->uses_mpi |= other->uses_mpi;
}

void tf_job_open(struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    const char *fault = tf_image_open(&flush->image, flush->request->image, flush->request->size);
    flush->missing = fault != NULL;
    if (fault && flush->request->size)
        tf_flush_warn(flush, "the image of rank %u cannot be read: %s", flush->tree.rank, fault);
    find_locations(flush);
    tf_clock_unify(flush);

    flush->job = (struct tf_flush_job){
        .id = header->job,
        .start_ns = fault ? UINT64_MAX : tf_corrected_ns(&flush->time, flush->time.start),
        .end_ns = fault ? 0 : tf_corrected_ns(&flush->time, flush->time.end),
        .clock_error_ns = flush->time.error_ns,
        .budget = header->budget,
        .locations = flush->location_count,
        .present = !fault,
        .missing = fault != NULL,
        .state = fault ? TF_IMAGE_FINISHED : header->state,
        .signal = header->signal,
        .hooks = header->hooks,
        .uses_mpi = header->ranks > 0,
    };
    tf_allreduce(&flush->tree, &flush->job, sizeof flush->job, combine_jobs);
    if (!flush->job.present)
        tf_flush_fail(flush, "there is no image to read: %s", fault);
    tf_release_image(flush);
}

static uint32_t name_location(struct tf_flush *flush, const struct tf_location *location)
{
    const struct tf_thread *thread = location->thread;
    char own[sizeof thread->name + 1] = "", name[64];
    memcpy(own, thread->name, sizeof thread->name);
    /* A thread that was given no name has the start of its program's. */
    const char *program = tf_image_text(&flush->image, flush->image.header.program);
    bool named = own[0] && strncmp(own, program, sizeof thread->name - 1) != 0;
    const struct tf_team_slot *slot = location->team_slot;
    const struct tf_location *master =
        slot && slot->number ? tf_location_of(flush, slot->master) : NULL;

    if (location->kind == TF_THREAD_METRICS)
        return tf_string(flush, "Process metrics");
    if (location->kind == TF_THREAD_DEVICE)
        return tf_string(flush, own);
    if (location->kind == TF_THREAD_SAMPLES) {
        const struct tf_thread *companion =
            TF_IMAGE_AT(&flush->image, thread->companion, struct tf_thread);
        const struct tf_location *of = companion ? tf_location_of(flush, companion->index) : NULL;
        if (of)
            snprintf(name, sizeof name, "Samples of thread %u", of->number);
        else
            snprintf(name, sizeof name, "Samples of tid %u (%s)", thread->tid, own);
    } else if (location->index == 0) {
        return tf_string(flush, "Master thread");
    } else if (tf_is_openmp_helper(slot)) {
        snprintf(name, sizeof name, "Thread %u (" TF_OPENMP_HELPER_NAME ")", location->number);
    } else if (named) {
        snprintf(name, sizeof name, "Thread %u (%s)", location->number, own);
    } else if (master && !(slot->flags & TF_SLOT_VARIES) &&
               tf_main_team_number(slot) != location->number) {
        snprintf(name, sizeof name, "Thread %u (OpenMP %u in a team of thread %u)",
                 location->number, slot->number, master->number);
    } else {
        snprintf(name, sizeof name, "Thread %u", location->number);
    }
    return tf_string(flush, name);
}

void tf_job_add_names(struct tf_flush *flush)
{
    for (uint32_t i = 0; i < flush->location_count; i++)
        flush->locations[i].name = name_location(flush, &flush->locations[i]);

    const char *host = tf_image_text(&flush->image, flush->image.header.host);
    const char *place = tf_image_text(&flush->image, flush->image.header.place);
    char path[MAX_PLACE];
    snprintf(path, sizeof path, "%s%c%s", host[0] ? host : TF_UNKNOWN_HOST, TF_NODE_SEPARATOR,
             place);
    /* Each node comes after its parent, here and so in the unified table. */
    for (const char *at = path; *at;) {
        const char *end = strchrnul(at, TF_NODE_SEPARATOR);
        flush->node = tf_table_add(&flush->nodes, path, (size_t)(end - path));
        at = end + (*end != '\0');
    }
}
