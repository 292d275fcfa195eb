#include "hooks/sample/sample.h"

#include <sys/param.h>
#include <sys/prctl.h>

#include "hooks/sample/addresses.h"
#include "hooks/sample/context.h"
#include "image/samples.h"
#include "record/claim.h"
#include "record/core/path.h"
#include "record/core/write.h"
#include "record/selective/detail.h"

/* How many samples go by until the thread's name is read again. */
#define NAME_INTERVAL 256U

/* Puts a call of `region` on top of the sampled stack. False if the tables are full. */
static bool push(struct tf_samples *samples, tf_ref region)
{
    struct tf_frame *caller = &samples->frames[samples->depth], *frame = caller + 1;
    frame->path = tf_path_of_call(samples->location, caller, (uintptr_t)tf_at(region));
    frame->parent = caller;
    frame->depth = (uint8_t)MIN(samples->depth, UINT8_MAX);
    samples->depth += frame->path != NULL;
    return frame->path;
}

/* Returns the innermost path. */
static struct tf_path *add_to_profile(struct tf_samples *samples, uint64_t count, uint64_t weight)
{
    for (uint32_t depth = 1; depth <= samples->depth; depth++)
        samples->frames[depth].path->inclusive += weight;
    struct tf_path *path = samples->frames[samples->depth].path;
    path->calls += count;
    path->exclusive += weight;
    return path;
}

static void keep_common_callers(struct tf_samples *samples)
{
    const struct tf_stack *stack = &samples->stack;
    uint32_t common = 0;
    while (common < samples->depth && common < stack->depth &&
           samples->frames[common + 1].path->region == stack->regions[stack->depth - 1 - common])
        common++;
    samples->depth = common;
}

/* A perf event that expires in the kernel sends no signal, so one that comes late has missed
 * periods there. The calls that were open before and after are all that is known of that time. */
static uint64_t periods_in_kernel(uint64_t cpu_ns, uint64_t period)
{
    return period && cpu_ns > 2 * period - period / 4 ? (cpu_ns - period / 2) / period : 0;
}

static void write_record(struct tf_samples *samples, const struct tf_path *path, uint64_t weight)
{
    struct tf_thread_state *state = samples->location;
    if (!(state->streams >> TF_STREAM_SAMPLE & 1))
        return;
    samples->weight += weight;
    struct tf_record record;
    record.end = state->stored.now;
    record.span = 0;
    record.kind = TF_KIND_SAMPLE;
    record.count = 2;
    record.fields[0] = tf_ref_of(path) / TF_SAMPLE_PATH_UNIT;
    record.fields[1] = samples->weight / TF_SAMPLE_TIME_UNIT;
    tf_stream_write(state, TF_STREAM_SAMPLE, tf_stream_band(state, samples->sequence++), &record);
}

static void take(struct tf_samples *samples, const ucontext_t *context, uint64_t cpu_ns,
                 uint64_t period_ns)
{
    struct tf_thread_state *state = samples->location;
    uint64_t now = tf_ticks(), weight = tf_ns_to_ticks(cpu_ns);
    state->stored.now = MAX(state->stored.now, now);
    tf_unwind_stack(state, context, &samples->stack);
    keep_common_callers(samples);

    const struct tf_path *kernel = NULL;
    uint64_t missed = periods_in_kernel(cpu_ns, period_ns), own_weight = weight;
    if (missed && push(samples, tf_sampled_name(state, "(kernel)"))) {
        own_weight = tf_ns_to_ticks(period_ns);
        kernel = add_to_profile(samples, missed, weight - own_weight);
        samples->depth--;
    }
    const struct tf_stack *stack = &samples->stack;
    while (samples->depth < stack->depth) {
        if (!push(samples, stack->regions[stack->depth - 1 - samples->depth])) {
            tf_count_limit(TF_LIMIT_TABLES, 1);
            break;
        }
    }
    const struct tf_path *path = add_to_profile(samples, 1, own_weight);
    tf_addresses_count(stack->regions[0], tf_context_register(context, TF_IP), own_weight);
    write_record(samples, kernel && missed > 1 ? kernel : path, weight);
}

static void follow_thread(struct tf_samples *samples, int tid)
{
    struct tf_thread_state *state = samples->location;
    if (samples->tid != tid) {
        samples->tid = tid;
        samples->depth = 0;
        state->stored.tid = (uint32_t)tid;
        state->stored.owners++;
    }
    if (!samples->depth || samples->sequence % NAME_INTERVAL == 1)
        TF_SYSCALL(SYS_prctl, PR_GET_NAME, state->stored.name);
    /* A thread that no hook has seen has a placeholder state, without frames. */
    const struct tf_thread_state *sampled = tf_self->stored.top ? tf_self : NULL;
    if (sampled)
        state->stored.companion = tf_ref_of(&sampled->stored);
    uint8_t share = sampled ? tf_thread_request(sampled) : 0;
    if (share != state->adopted) {
        state->adopted = share;
        tf_detail_refresh(state);
    }
}

void tf_sample(struct tf_samples *samples, const ucontext_t *context, int tid, uint64_t cpu_ns,
               uint64_t period_ns)
{
    /* A new path or record may need the buffer's lock, which the interrupted code may hold. */
    if (TF_LOAD(tf_buffer.lock.owner) == tf_self || samples->refused)
        return;
    if (!samples->location) {
        samples->location = tf_location_new(TF_THREAD_SAMPLES);
        if ((samples->refused = !samples->location)) {
            tf_count_limit(TF_LIMIT_THREADS, 1);
            return;
        }
        samples->frames[0].path = samples->location->root.path;
    }
    if (!tf_claim_location(samples->location))
        return;
    follow_thread(samples, tid);
    if (!(samples->location->flags.own & TF_OWN_OFF))
        take(samples, context, cpu_ns, period_ns);
    tf_release(samples->location);
}
