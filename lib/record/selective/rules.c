#include "record/selective/rules.h"

#include "record/core/entries.h"
#include "record/core/path.h"
#include "record/selective/detail.h"

/* One thread's count of one region's invocations. It lies in the hash table of paths. */
struct invocations {
    uint64_t key;
    tf_ref parent, chain;
    uint64_t total; /* since the process started, as far as that is known */
    uint64_t count; /* as the rule numbers them */
    uint64_t signature;
    uint64_t edition;
    struct tf_live_rule *rule; /* of that edition; null if none covers this thread */
    uint64_t ending_cycle;     /* the cycle that the open invocation ends, or 0 */
};

_Static_assert(sizeof(struct invocations) == sizeof(struct tf_path), "it takes a path's place");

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

static struct invocations *invocations_of(struct tf_thread_state *state,
                                          const struct tf_region *region)
{
    tf_ref root = tf_ref_of(state->root.path);
    uint64_t key = TF_KEY_INVOCATIONS | tf_ref_of(region);
    struct invocations *counted = (struct invocations *)tf_path_find(root, key);
    if (!counted && (counted = tf_entry_alloc(state, TF_NEED_VITAL))) {
        counted->key = key;
        counted->parent = root;
        tf_table_publish(tf_path_bucket(root, key), counted, &counted->chain);
    }
    if (!counted)
        tf_count_limit(TF_LIMIT_TABLES, 1);
    return counted;
}

static uint64_t calls_in_profile(const struct tf_thread_state *state,
                                 const struct tf_region *region)
{
    uint64_t calls = 0;
    TF_FOR_EACH (const struct tf_path, path, state->stored.paths)
        calls += path->region == tf_ref_of(region) ? path->calls : 0;
    return calls;
}

/* A rule that is new or has changed counts from now on, unless it lists invocations: whoever
 * writes `full = 5000` at a reload means the program's step 5000. */
static void follow_edition(struct tf_thread_state *state, struct invocations *counted,
                           const struct tf_region *region)
{
    counted->edition = tf_rule_set->edition;
    counted->rule = tf_rule_of(tf_rule_set, region, state->stored.index);
    uint64_t signature = counted->rule ? counted->rule->signature : 0;
    if (signature != counted->signature) {
        bool lists = signature && counted->rule->lists;
        uint64_t calls = lists ? calls_in_profile(state, region) : 0;
        if (calls > counted->total)
            counted->total = calls;
        counted->signature = signature;
        counted->count = lists ? counted->total : 0;
        counted->ending_cycle = 0;
    }
}

static struct invocations *current_invocations(struct tf_thread_state *state,
                                               const struct tf_region *region)
{
    struct invocations *counted = TF_ACQUIRE(tf_rule_set) ? invocations_of(state, region) : NULL;
    if (counted && counted->edition != tf_rule_set->edition)
        follow_edition(state, counted, region);
    return counted;
}

static bool has_actions(const struct tf_rule *rule)
{
    return rule->snapshot || rule->script || rule->pause_ns || rule->reload;
}

struct tf_choice tf_rules_enter(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tf_choice choice = {TF_NO_DETAIL, false};
    struct invocations *counted = current_invocations(state, region);
    if (!counted)
        return choice;
    counted->total++;
    if (!counted->rule)
        return choice;

    const struct tf_rule *rule = counted->rule->rule;
    uint64_t ns = rule->from_ns || rule->to_ns != TF_ENDLESS
                      ? tf_ticks_to_ns(tf_ticks() - tf_buffer.header->clock.start.ticks)
                      : 0;
    if (ns < rule->from_ns)
        return choice;
    uint64_t cycle = TF_ENDLESS;
    if (ns < rule->to_ns) {
        struct tf_verdict verdict = tf_rule_judge(rule, ++counted->count);
        choice.level = verdict.level;
        if (!verdict.ends_rule)
            cycle = verdict.ends_cycle ? counted->count / rule->last : 0;
    }
    if (state->detail == TF_DETAIL_FORCEOFF)
        return (struct tf_choice){TF_NO_DETAIL, false};
    choice.acts = cycle > TF_LOAD(counted->rule->cycles_done) &&
                  (has_actions(rule) || rule->then != TF_NO_DETAIL);
    if (choice.acts)
        counted->ending_cycle = cycle;
    return choice;
}

void tf_rules_undo(struct tf_thread_state *state, const struct tf_region *region)
{
    struct invocations *counted = current_invocations(state, region);
    if (counted) {
        counted->total -= counted->total > 0;
        counted->count -= counted->count > 0;
        counted->ending_cycle = 0;
    }
}

void tf_rules_leave(struct tf_thread_state *state, const struct tf_region *region)
{
    struct invocations *counted = current_invocations(state, region);
    if (!counted || !counted->rule)
        return;
    uint64_t cycle = counted->ending_cycle, done = TF_LOAD(counted->rule->cycles_done);
    counted->ending_cycle = 0;
    /* Of all threads, and all regions that the rule matches, the first to get here acts. */
    do
        if (done >= cycle)
            return;
    while (!TF_SWAP_IF(counted->rule->cycles_done, done, cycle));

    const struct tf_rule *rule = counted->rule->rule;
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
