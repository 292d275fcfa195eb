#include "hooks/sample/sample.h"

#include <sys/param.h>
#include <sys/prctl.h>

#include "hooks/sample/addresses.h"
#include "hooks/sample/context.h"
#include "hooks/sample/unwind.h"
#include "image/samples.h"
#include "record/claim.h"
#include "record/core/location.h"
#include "record/core/path.h"
#include "record/core/write.h"
#include "record/selective/detail.h"

/* How many samples go by until the thread's name is read again. */
#define NAME_INTERVAL 256U

/* Puts `path` on top of the sampled stack. False if it is null, as the tables are full. */
static bool push_path(struct tf_samples *samples, struct tf_path *path)
{
    if (!path) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return false;
    }
    samples->paths[++samples->depth] = path;
    return true;
}

static bool push(struct tf_samples *samples, tf_ref region, enum tf_need need)
{
    struct tf_path *caller = samples->paths[samples->depth];
    return push_path(samples, tf_path_of_caller(samples->location, caller, region, need));
}

/* Returns the innermost path. */
static struct tf_path *add_to_profile(struct tf_samples *samples, uint64_t count, uint64_t weight)
{
    for (uint32_t depth = 1; depth <= samples->depth; depth++)
        samples->paths[depth]->inclusive += weight;
    struct tf_path *path = samples->paths[samples->depth];
    path->calls += count;
    path->exclusive += weight;
    return path;
}

/* Keeps the callers that `stack` has in common with the sample before. False if its anchor gets no
 * path. */
static bool keep_common_callers(struct tf_samples *samples, const struct tf_stack *stack)
{
    uint64_t key = TF_SAMPLE_ANCHOR | (stack->anchor ? tf_ref_of(stack->anchor) : 0);
    if (!samples->depth || samples->paths[1]->key != key) {
        samples->depth = 0;
        return push_path(samples, tf_path_of_anchor(samples->location, key,
                                                    stack->anchor ? stack->anchor->region : 0));
    }
    uint32_t common = 0;
    while (common + 1 < samples->depth && common < stack->depth &&
           samples->paths[common + 2]->region == stack->regions[stack->depth - 1 - common])
        common++;
    samples->depth = common + 1;
    return true;
}

/* Without room for its path, a sample is in its function right beneath the anchor. */
static void push_the_rest(struct tf_samples *samples, const struct tf_stack *stack)
{
    while (samples->depth <= stack->depth) {
        if (!push(samples, stack->regions[stack->depth - samples->depth], TF_NEED_SAMPLED_PATH)) {
            samples->depth = 1;
            push(samples, stack->regions[0], TF_NEED_SAMPLED_FUNCTION);
            return;
        }
    }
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
    state->stored.now = MAX(state->stored.now, tf_ticks());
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

static void take(struct tf_samples *samples, struct tf_registers registers, uint64_t cpu_ns,
                 uint64_t period_ns)
{
    struct tf_thread_state *state = samples->location;
    struct tf_stack *stack = &samples->stack;
    bool had_events = tf_self->stored.now > state->stored.now;
    if (!stack->is_covered)
        tf_unwind_stack(state, registers, stack, NULL);
    if (!keep_common_callers(samples, stack))
        return;

    const struct tf_path *kernel = NULL;
    uint64_t weight = tf_ns_to_ticks(cpu_ns), own_weight = weight;
    uint64_t missed = periods_in_kernel(cpu_ns, period_ns);
    if (missed && !stack->is_covered &&
        push(samples, tf_sampled_name(state, "(kernel)", TF_REGION_KERNEL), TF_NEED_SAMPLED_PATH)) {
        own_weight = tf_ns_to_ticks(period_ns);
        kernel = add_to_profile(samples, missed, weight - own_weight);
        samples->depth--;
    }
    push_the_rest(samples, stack);
    const struct tf_path *path = add_to_profile(samples, kernel ? 1 : 1 + missed, own_weight);
    samples->latest = samples->paths[samples->depth];
    if (!stack->is_covered)
        tf_addresses_count(path->region, stack->innermost, registers.ip, own_weight);
    /* If calls have come and gone meanwhile, the kernel's time may well have been theirs. */
    if (had_events && kernel)
        write_record(samples, path, own_weight);
    else
        write_record(samples, kernel && missed > 1 ? kernel : path, weight);
}

void tf_sample_blocked(struct tf_samples *samples, const struct tf_stack *stack, tf_ref how,
                       uint64_t ns, bool still_is)
{
    if (!keep_common_callers(samples, stack))
        return;
    push_the_rest(samples, stack);
    push(samples, how, TF_NEED_SAMPLED_FUNCTION);
    const struct tf_path *path = add_to_profile(samples, still_is, tf_ns_to_ticks(ns));
    if (still_is)
        write_record(samples, path, tf_ns_to_ticks(ns));
}

bool tf_samples_add_waiting(struct tf_samples *samples, uint64_t ns)
{
    struct tf_thread_state *state = TF_ACQUIRE(samples->location);
    if (state)
        TF_FETCH_ADD(state->root.path->inclusive, tf_ns_to_ticks(ns));
    return state;
}

static void follow_thread(struct tf_samples *samples, int tid, const struct tf_thread_state *thread)
{
    struct tf_thread_state *state = samples->location;
    if (samples->tid != tid) {
        samples->tid = tid;
        samples->depth = 0;
        samples->latest = NULL;
        state->stored.tid = (uint32_t)tid;
        state->stored.owners++;
        if (tid != tf_tid())
            tf_location_read_name(&state->stored);
    }
    if (thread)
        state->stored.companion = tf_ref_of(&thread->stored);
    uint8_t share = thread ? tf_thread_request(thread) : 0;
    if (share != state->adopted) {
        state->adopted = share;
        tf_detail_refresh(state);
    }
}

static bool has_location(struct tf_samples *samples)
{
    if (!samples->location && !samples->refused) {
        struct tf_thread_state *state = tf_location_new(TF_THREAD_SAMPLES);
        if ((samples->refused = !state))
            tf_count_limit(TF_LIMIT_THREADS, 1);
        else
            samples->paths[0] = state->root.path;
        TF_RELEASE(samples->location, state);
    }
    return samples->location;
}

bool tf_samples_claim(struct tf_samples *samples, int tid, const struct tf_thread_state *thread)
{
    if (__atomic_exchange_n(&samples->in_use, true, __ATOMIC_ACQUIRE))
        return false;
    if (!has_location(samples) || !tf_claim_location(samples->location)) {
        TF_RELEASE(samples->in_use, false);
        return false;
    }
    follow_thread(samples, tid, thread);
    if (!(samples->location->flags.own & TF_OWN_OFF))
        return true;
    tf_samples_release(samples);
    return false;
}

void tf_samples_release(struct tf_samples *samples)
{
    tf_release(samples->location);
    TF_RELEASE(samples->in_use, false);
}

void tf_samples_add_rest(struct tf_samples *samples, int tid, uint64_t cpu_ns)
{
    /* With hooks, the thread's time is measured. */
    if (!TF_ACQUIRE(samples->location) || !tf_thread_is_new() ||
        !tf_samples_claim(samples, tid, NULL))
        return;
    struct tf_path *path = samples->latest;
    if (path)
        path->exclusive += tf_ns_to_ticks(cpu_ns);
    for (; path && path->parent; path = tf_at(path->parent))
        path->inclusive += tf_ns_to_ticks(cpu_ns);
    tf_samples_release(samples);
}

void tf_sample(struct tf_samples *samples, const ucontext_t *context, int tid, uint64_t cpu_ns,
               uint64_t period_ns)
{
    const struct tf_thread_state *thread = tf_thread_records() ? tf_self : NULL;
    /* A new path or record may need the buffer's lock, which the interrupted code may hold. */
    if (TF_LOAD(tf_buffer.lock.owner) == tf_self || !tf_samples_claim(samples, tid, thread))
        return;
    if (!samples->depth || samples->sequence % NAME_INTERVAL == 1)
        TF_SYSCALL(SYS_prctl, PR_GET_NAME, samples->location->stored.name);
    tf_stack_begin(&samples->stack, thread, false);
    take(samples,
         (struct tf_registers){tf_context_register(context, TF_IP),
                               tf_context_register(context, TF_SP),
                               tf_context_register(context, TF_BP), context},
         cpu_ns, period_ns);
    tf_samples_release(samples);
}
