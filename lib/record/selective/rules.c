#include "record/selective/rules.h"

#include "record/core/entries.h"
#include "record/core/path.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "record/selective/scopes.h"

/* One thread's count of one region's invocations in the whole run. */
struct invocations {
    struct tf_entry_head head;
    uint64_t total; /* since the process started, as far as that is known */
    struct tf_tally tally;
    uint64_t signature;
    uint32_t edition;
    /* Of that edition: the rules that nest, and the one without `within` that covers this thread,
     * or null. */
    tf_ref nested;
    struct tf_live_rule *rule;
};

_Static_assert(sizeof(struct invocations) == sizeof(struct tf_path), "it takes a path's place");

/* A list, from the rule that decides first. Links that an edition does not need stay at its end,
 * without a rule. */
struct nested_rule {
    struct tf_live_rule *rule;
    tf_ref next;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_NESTED(link, counted)                                                             \
    for (struct nested_rule *link = tf_at((counted)->nested); (link) && (link)->rule;              \
         (link) = tf_at((link)->next))
// NOLINTEND(bugprone-macro-parentheses)

void tf_rules_install(struct tf_rule_set *set)
{
    __atomic_store_n(&tf_rule_set, set, __ATOMIC_SEQ_CST);
    TF_FOR_EACH (struct tf_region, region, tf_buffer.header->regions)
        tf_rules_mark(region);
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            if (path->region)
                tf_path_classify(path);
}

static uint64_t calls_in_profile(const struct tf_thread_state *state,
                                 const struct tf_region *region)
{
    uint64_t calls = 0;
    TF_FOR_EACH (const struct tf_path, path, state->stored.paths)
        calls += path->region == tf_ref_of(region) ? path->calls : 0;
    return calls;
}

struct gathering {
    struct tf_thread_state *state;
    struct invocations *counted;
};

/* A function with several names matches a rule several times, and must count once. */
static void add_nested(const struct gathering *gathering, struct tf_live_rule *rule)
{
    tf_ref *place = &gathering->counted->nested;
    struct nested_rule *link;
    for (; (link = tf_at(*place)) && link->rule; place = &link->next)
        if (link->rule->signature == rule->signature)
            return;
    if (!link && !(link = tf_entry_alloc(gathering->state, TF_NEED_REGION))) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return;
    }
    link->rule = rule;
    *place = tf_ref_of(link);
}

static void consider(struct tf_live_rule *live, void *context)
{
    const struct gathering *gathering = context;
    const struct tf_rule *rule = live->rule;
    bool is_hidden = gathering->counted->rule && !rule->is_outer;
    if (is_hidden || !tf_rule_covers(rule, TF_ANY, tf_thread_number(gathering->state)))
        return;
    if (tf_rule_nests(rule))
        add_nested(gathering, live);
    else
        gathering->counted->rule = live;
}

/* A rule that is new or has changed counts from now on, unless it lists invocations: whoever
 * writes `full = 5000` at a reload means the program's step 5000. So does `within = step: 5000`. */
static void follow_edition(struct tf_thread_state *state, struct invocations *counted,
                           const struct tf_region *region)
{
    counted->edition = tf_rule_set->edition;
    counted->rule = NULL;
    FOR_EACH_NESTED (link, counted)
        link->rule = NULL;
    tf_rules_each(tf_rule_set, region, consider, &(struct gathering){state, counted});

    uint64_t signature = counted->rule ? counted->rule->signature : 0;
    bool changed = signature != counted->signature;
    bool lists = changed && signature && counted->rule->lists;
    uint64_t calls = lists || counted->nested ? calls_in_profile(state, region) : 0;
    if (calls > counted->total)
        counted->total = calls;
    if (changed) {
        counted->signature = signature;
        counted->tally = (struct tf_tally){lists ? counted->total : 0, 0};
    }
}

static struct invocations *current_invocations(struct tf_thread_state *state,
                                               const struct tf_region *region)
{
    struct invocations *counted =
        TF_ACQUIRE(tf_rule_set) ? tf_scope_entry(state, 0, tf_ref_of(region)) : NULL;
    if (counted && counted->edition != tf_rule_set->edition)
        follow_edition(state, counted, region);
    return counted;
}

/* Where a rule counts a region's invocations. */
struct counter {
    struct tf_live_rule *live;
    struct tf_scope *scope; /* null for the whole run */
    struct tf_tally *tally; /* null if the rule does not count here */
};

/* The rule's counter beneath `innermost`. Only a rule with `within` has one. */
static struct counter counter_in_scope(struct tf_thread_state *state, tf_ref innermost,
                                       struct tf_live_rule *live, const struct tf_region *region)
{
    struct tf_scope *scope = live->outer ? tf_scope_find(innermost, live->outer->signature) : NULL;
    return (struct counter){live, scope, scope ? tf_scope_tally(state, scope, region) : NULL};
}

static bool has_actions(const struct tf_rule *rule)
{
    return rule->snapshot || rule->script || rule->pause_ns || rule->reload;
}

/* Each scope has cycles of its own, but a rule has only one last. */
static uint64_t *cycles_done(struct counter counter, uint64_t cycle)
{
    bool is_over = cycle == TF_ENDLESS || TF_LOAD(counter.live->cycles_done) == TF_ENDLESS;
    return counter.scope && !is_over ? &counter.scope->cycles_done : &counter.live->cycles_done;
}

/* Counts an invocation and returns its level. Sets `acts` if its end calls for actions. */
static enum tf_detail judge(const struct tf_thread_state *state, struct counter counter, bool *acts)
{
    const struct tf_rule *rule = counter.live->rule;
    uint64_t ns = rule->from_ns || rule->to_ns != TF_ENDLESS
                      ? tf_ticks_to_ns(tf_ticks() - tf_buffer.header->clock.start.ticks)
                      : 0;
    if (ns < rule->from_ns)
        return TF_NO_DETAIL;
    enum tf_detail level = TF_NO_DETAIL;
    uint64_t cycle = TF_ENDLESS;
    if (ns < rule->to_ns) {
        struct tf_verdict verdict = tf_rule_judge(rule, ++counter.tally->count);
        level = verdict.level;
        if (!verdict.ends_rule || (counter.scope && !counter.scope->is_last))
            cycle = verdict.ends_cycle ? counter.tally->count / rule->last : 0;
    }
    if (state->detail == TF_DETAIL_FORCEOFF)
        return TF_NO_DETAIL;
    if (cycle && cycle > TF_LOAD(*cycles_done(counter, cycle)) &&
        (has_actions(rule) || rule->then != TF_NO_DETAIL)) {
        counter.tally->ending_cycle = cycle;
        *acts = true;
    }
    return level;
}

/* Counts an invocation for an outer rule, and opens a scope if that lists it. `total` is its
 * number in the whole run. */
static bool open_if_listed(struct tf_thread_state *state, struct counter counter, uint64_t total)
{
    const struct tf_rule *rule = counter.live->rule;
    if (rule->within && !counter.tally)
        return false;
    uint64_t number = counter.tally ? ++counter.tally->count : total;
    bool is_last = number == rule->last && (!counter.scope || counter.scope->is_last);
    return tf_ranges_contain(&rule->listed, number) && state->detail != TF_DETAIL_FORCEOFF &&
           tf_scope_open(state, counter.live->signature, is_last);
}

/* Each rule whose scope is open counts the invocation, and the first of them gives the level. */
struct tf_choice tf_rules_enter(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tf_choice choice = {TF_NO_DETAIL, false, false};
    struct invocations *counted = current_invocations(state, region);
    if (!counted)
        return choice;
    counted->total++;
    if (counted->rule)
        choice.level =
            judge(state, (struct counter){counted->rule, NULL, &counted->tally}, &choice.acts);

    tf_ref around = state->scope; /* a call is not within the scopes that it opens itself */
    bool decided = false;
    FOR_EACH_NESTED (link, counted) {
        struct counter counter = counter_in_scope(state, around, link->rule, region);
        if (link->rule->rule->is_outer) {
            choice.opens |= open_if_listed(state, counter, counted->total);
        } else if (counter.tally) {
            enum tf_detail level = judge(state, counter, &choice.acts);
            choice.level = decided ? choice.level : level;
            decided = true;
        }
    }
    return choice;
}

static void take_back(struct tf_tally *tally)
{
    if (tally)
        *tally = (struct tf_tally){tally->count - (tally->count > 0), 0};
}

void tf_rules_undo(struct tf_thread_state *state, const struct tf_region *region)
{
    struct invocations *counted = current_invocations(state, region);
    if (!counted)
        return;
    counted->total -= counted->total > 0;
    take_back(&counted->tally);
    FOR_EACH_NESTED (link, counted)
        take_back(counter_in_scope(state, state->scope, link->rule, region).tally);
}

static void end_cycle(struct tf_thread_state *state, struct counter counter)
{
    if (!counter.tally)
        return;
    uint64_t cycle = counter.tally->ending_cycle;
    uint64_t *progress = cycles_done(counter, cycle), done = TF_LOAD(*progress);
    counter.tally->ending_cycle = 0;
    /* Of all threads, and all regions that the rule matches, the first to get here acts. */
    do
        if (done >= cycle)
            return;
    while (!TF_SWAP_IF(*progress, done, cycle));

    const struct tf_rule *rule = counter.live->rule;
    bool is_last = cycle == TF_ENDLESS;
    if (has_actions(rule) && state->due_count < TF_MAX_DUE) {
        tf_rules_borrow(); /* until the actions have been taken */
        state->due[state->due_count++] = (struct tf_due){rule, is_last};
        tf_set_own(state, TF_OWN_ACTIONS_DUE, true);
    } else if (is_last && rule->then != TF_NO_DETAIL) {
        tf_detail_set_base(rule->then);
        tf_detail_refresh(state);
    }
}

void tf_rules_leave(struct tf_thread_state *state, const struct tf_region *region)
{
    struct invocations *counted = current_invocations(state, region);
    if (!counted)
        return;
    FOR_EACH_NESTED (link, counted)
        end_cycle(state, counter_in_scope(state, state->scope, link->rule, region));
    if (counted->rule)
        end_cycle(state, (struct counter){counted->rule, NULL, &counted->tally});
}
