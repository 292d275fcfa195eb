#include "monitor/estimates/stalls.h"

#include <sys/param.h>

#include "buffer/tables.h"
#include "record/counters.h"

#define MAX_STALLS 4096U
#define SLOW_CODE_REACH 256U

/* Calls that end together take a tick each. */
#define MARGIN 16U

static bool is_inside(const struct tf_slow_code *code, uintptr_t pc)
{
    return pc >= code->low && pc <= code->high;
}

bool tf_is_slow_code(const struct tf_slow_code *code, uintptr_t pc)
{
    return is_inside(code, pc) && code->usual_inside <= code->usual / 2 + 1;
}

static void learn_slow_code(struct tf_slow_code *code, uintptr_t pc)
{
    if (pc + SLOW_CODE_REACH < code->low || pc > code->high + SLOW_CODE_REACH)
        *code = (struct tf_slow_code){.low = pc, .high = pc};
    code->low = MIN(code->low, pc);
    code->high = MAX(code->high, pc);
}

static unsigned running_count(const struct tf_look *look)
{
    return look->count - look->blocked;
}

static void remember(struct tf_stall_finder *finder, const struct tf_look *look)
{
    for (unsigned i = 0; i < running_count(look); i++) {
        const struct tf_sighting *sighting = &look->sightings[i];
        __auto_type entry = &finder->history[finder->history_count++ % TF_HISTORY];
        *entry = (__typeof__(*entry)){.time = sighting->time};
        for (unsigned depth = 0; depth < MIN(sighting->count, TF_HISTORY_DEPTH); depth++) {
            const struct tf_sighted_call *call = &sighting->calls[depth];
            struct tf_slow_code *code = &call->function->slow;
            entry->functions[depth] = call->function;
            entry->pcs[depth] = call->pc;
            if (look->counted && call->function->moved && code->high) {
                code->usual++;
                code->usual_inside += is_inside(code, call->pc);
            }
        }
    }
    if (look->count)
        finder->latest = look->sightings[look->count - 1];
}

/* Whether no call of it has begun on the thread. */
static bool is_same_call(const struct tf_tracked *function, const struct tf_look *look)
{
    if (!look->ran)
        return true;
    if (!function->unpatched)
        return look->shadow.top && look->shadow.since < look->from;
    return look->counted && function->slot != TF_NO_COUNTER && !function->moved;
}

static bool is_in_all(const struct tf_tracked *function, const struct tf_look *look)
{
    for (unsigned i = 0; i < look->count; i++)
        if (!look->sightings[i].is_blind && !tf_sighted(&look->sightings[i], function))
            return false;
    return true;
}

/* Moves the start back over the samples that are in the code of stalls. */
static void extend_back(struct tf_stall_finder *finder, uint64_t half_period)
{
    struct tf_suspect *suspect = &finder->suspect;
    for (unsigned age = 1; age <= MIN(finder->history_count, TF_HISTORY); age++) {
        const __auto_type entry = &finder->history[(finder->history_count - age) % TF_HISTORY];
        if (entry->time >= suspect->start)
            continue;
        unsigned depth = 0;
        while (depth < TF_HISTORY_DEPTH && entry->functions[depth] != suspect->function)
            depth++;
        if (entry->time < suspect->earliest || depth == TF_HISTORY_DEPTH ||
            !tf_is_slow_code(&suspect->function->slow, entry->pcs[depth]))
            return;
        suspect->start = MAX(entry->time - half_period, suspect->earliest);
    }
}

static void draw_to_end(struct tf_suspect *suspect)
{
    if (suspect->last.top && suspect->end >= suspect->last.since + MARGIN)
        suspect->drawn_end = MAX(suspect->drawn_end, MIN(suspect->end, suspect->last.time));
}

static void anchor(struct tf_suspect *suspect, const struct tf_shadow *shadow)
{
    draw_to_end(suspect);
    if (!shadow->top || !shadow->is_shown || shadow->sp < suspect->cfa ||
        shadow->time <= shadow->since + MARGIN)
        return;
    const struct tf_shadow *first = &suspect->first;
    if (!first->top)
        suspect->first = *shadow;
    if (shadow->since == first->since ||
        (shadow->is_settled && first->is_settled && shadow->top == first->top &&
         shadow->start == first->start))
        suspect->last = *shadow;
    draw_to_end(suspect);
}

/* A new entry; or once all are taken, the shortest if that is shorter than `length`. */
static struct tf_stall *place_for(uint64_t length)
{
    struct tf_estimates_table *table = tf_tracked_table();
    uint32_t most =
        MIN(tf_image()->tables_size / 64 / (uint32_t)sizeof(struct tf_stall), MAX_STALLS);
    if (table && !table->stalls)
        table->stalls = tf_ref_of(tf_table_alloc(most * sizeof(struct tf_stall), TF_NEED_REGION));
    struct tf_stall *stalls = table ? tf_at(table->stalls) : NULL, *shortest = stalls;
    if (!stalls)
        return NULL;
    if (table->stall_count < most)
        return &stalls[table->stall_count++];
    for (uint32_t i = 1; i < most; i++)
        if (stalls[i].end - stalls[i].start < shortest->end - shortest->start)
            shortest = &stalls[i];
    return shortest->end - shortest->start < length ? shortest : NULL;
}

/* While it lasts too, so that the image of a process that hangs has it. */
static void report(struct tf_stall_finder *finder)
{
    struct tf_suspect *suspect = &finder->suspect;
    struct tf_estimates_entry *entry = suspect->function->entry;
    uint64_t ns = tf_ticks_to_ns(suspect->end - suspect->start);
    if (ns < TF_STALL_NS || ns < suspect->reported_ns)
        return;
    entry->stall_count += !suspect->reported_ns;
    entry->stalled_ns += ns - suspect->reported_ns;
    entry->longest_stall_ns = MAX(entry->longest_stall_ns, ns);
    suspect->reported_ns = ns;

    uint64_t start = MAX(suspect->start, suspect->first.since + MARGIN);
    if (suspect->drawn_end <= start)
        return;
    struct tf_stall *stall = suspect->stored;
    if (!stall || stall->thread != finder->thread || stall->start != suspect->stored_start)
        stall = suspect->stored = place_for(suspect->drawn_end - start);
    if (!stall)
        return;
    TF_STORE(stall->end, 0);
    TF_IN_ORDER();
    *stall = (struct tf_stall){start, 0, suspect->function->stored->region, finder->thread,
                               suspect->first.depth};
    suspect->stored_start = start;
    TF_RELEASE(stall->end, suspect->drawn_end);
}

static void go_on(struct tf_stall_finder *finder, const struct tf_look *look)
{
    struct tf_suspect *suspect = &finder->suspect;
    for (unsigned i = 0; i < look->count; i++) {
        const struct tf_sighting *sighting = &look->sightings[i];
        const struct tf_sighted_call *call = tf_sighted(sighting, suspect->function);
        if (!call || sighting->time < look->read_at)
            continue;
        suspect->end = MAX(suspect->end, sighting->time);
        if (i < running_count(look) && is_same_call(suspect->function, look))
            learn_slow_code(&suspect->function->slow, call->pc);
    }
    if (suspect->end > suspect->start)
        extend_back(finder, look->half_period);
    anchor(suspect, &look->shadow);
    report(finder);
}

/* It has ended since the last look, or that cannot be ruled out. */
static void finish(struct tf_stall_finder *finder, const struct tf_look *look)
{
    struct tf_suspect *suspect = &finder->suspect;
    if (suspect->end > suspect->start) {
        uint64_t end = finder->was_blocked ? look->woke_at : suspect->end + look->half_period;
        for (unsigned i = 0; i < running_count(look) && !finder->was_blocked; i++) {
            const struct tf_sighted_call *call = tf_sighted(&look->sightings[i], suspect->function);
            if (!call || !tf_is_slow_code(&suspect->function->slow, call->pc))
                break;
            end = look->sightings[i].time + look->half_period;
        }
        suspect->end = MAX(suspect->end, MIN(end, look->to));
        anchor(suspect, &look->shadow);
        report(finder);
        finder->last_end = suspect->end;
    }
    suspect->function = NULL;
}

static void begin(struct tf_stall_finder *finder, const struct tf_look *look)
{
    /* The time of a recorded callee is in the trace already. */
    const struct tf_sighting *latest = &finder->latest;
    if (!latest->is_own || (!look->ran && !look->blocked))
        return;
    const struct tf_sighted_call *call = latest->calls, *end = call + latest->count;
    while (call < end && !(is_same_call(call->function, look) && is_in_all(call->function, look)))
        call++;
    /* An old sample of a thread that is busy with other calls is too little to keep counting for.
     */
    if (call < end && !look->count && look->has_called &&
        !tf_is_slow_code(&call->function->slow, call->pc))
        return;
    uint64_t start = look->from;
    if (call == end && look->blocked) {
        call = latest->calls;
        start = look->blocked_at;
    }
    if (call == end)
        return;
    start = MAX(start, finder->last_end + 1);
    finder->suspect =
        (struct tf_suspect){.function = call->function,
                            .cfa = call->cfa,
                            .earliest = MIN(start, MAX(finder->counted_from, finder->last_end + 1)),
                            .start = start,
                            .end = start};
}

bool tf_stalls_follow(struct tf_stall_finder *finder, const struct tf_look *look)
{
    const struct tf_suspect *suspect = &finder->suspect;
    remember(finder, look);
    if (suspect->function &&
        !(is_same_call(suspect->function, look) && is_in_all(suspect->function, look)))
        finish(finder, look);
    if (!suspect->function)
        begin(finder, look);
    if (suspect->function)
        go_on(finder, look);
    finder->was_blocked = look->blocked;
    if (look->counted)
        finder->counted_from = look->from;
    return suspect->function && suspect->function->unpatched && (look->ran || !look->blocked);
}
