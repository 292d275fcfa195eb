#include "record/selective/rules.h"

#include "arch/registers.h"
#include "record/core/path.h"
#include "record/core/write.h"
#include "record/selective/detail.h"

/* One thread's count of one region's invocations. It lies in the hash table of paths. */
struct tally {
    uint64_t key;
    tf_ref parent, chain;
    uint64_t total; /* since the process started, as far as that is known */
    uint64_t count; /* as the rule numbers them */
    uint64_t signature;
    uint64_t edition;
    struct tf_live_rule *rule; /* of that edition; null if none covers this thread */
    uint64_t ending_cycle;     /* the cycle that the open invocation ends, or 0 */
};

_Static_assert(sizeof(struct tally) == sizeof(struct tf_path), "it takes a path's place");

bool tf_rule_hints[TF_RULE_HINTS];

static struct tf_rule_set *book;

/* Those who use a book from outside a hook. Holding all threads waits for the others. */
static uint32_t users;

bool tf_rules_are_idle(void)
{
    return !__atomic_load_n(&users, __ATOMIC_SEQ_CST);
}

struct tf_rule_set *tf_rules_borrow(void)
{
    __atomic_fetch_add(&users, 1, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&book, __ATOMIC_SEQ_CST);
}

void tf_rules_return(void)
{
    __atomic_fetch_sub(&users, 1, __ATOMIC_SEQ_CST);
}

static struct tf_live_rule *rule_at(const struct tf_rule_set *from, uintptr_t address,
                                    int64_t thread)
{
    const struct tf_ruled_module *module = TF_ACQUIRE(from->modules);
    for (; module; module = module->next) {
        const struct tf_module *place = &module->loaded->module;
        if (address >= place->low && address < place->high && !TF_LOAD(place->unloaded))
            break;
    }
    if (!module)
        return NULL;
    address -= module->loaded->module.bias;
    size_t first = 0;
    for (size_t end = module->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (module->functions[middle].high <= address)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < module->count && module->functions[first].low <= address; first++)
        if (thread == TF_ANY || tf_rule_covers(module->functions[first].rule->rule, TF_ANY, thread))
            return module->functions[first].rule;
    return NULL;
}

static struct tf_live_rule *rule_of(struct tf_rule_set *from, const struct tf_region *region,
                                    int64_t thread)
{
    if (!region->name)
        return rule_at(from, region->address, thread);
    if (region->class_ < TF_FIRST_CALL_CLASS || region->role == TF_ROLE_ARTIFICIAL)
        return NULL;
    struct tf_rule_question question = {from, tf_at(region->name), thread, NULL};
    tf_call_preserving(from->look_up, &question);
    return question.answer;
}

bool tf_rules_cover(uintptr_t address)
{
    const struct tf_rule_set *current = TF_ACQUIRE(book);
    return current && rule_at(current, address, TF_ANY);
}

void tf_rules_mark(struct tf_region *region)
{
    struct tf_rule_set *used = tf_rules_borrow(), *current;
    for (;; used = current) {
        __atomic_store_n(&region->rule, used && rule_of(used, region, TF_ANY), __ATOMIC_SEQ_CST);
        current = __atomic_load_n(&book, __ATOMIC_SEQ_CST);
        if (current == used)
            break;
    }
    tf_rules_return();
}

void tf_rules_install(struct tf_rule_set *new_book)
{
    __atomic_store_n(&book, new_book, __ATOMIC_SEQ_CST);
    TF_FOR_EACH (struct tf_region, region, tf_buffer.header->regions)
        tf_rules_mark(region);
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            if (path->region)
                tf_path_classify(path);
}

static struct tally *tally_of(struct tf_thread_state *state, const struct tf_region *region)
{
    tf_ref root = tf_ref_of(state->root.path);
    uint64_t key = TF_KEY_TALLY | tf_ref_of(region);
    struct tally *tally = (struct tally *)tf_path_find(root, key);
    if (!tally && (tally = tf_entry_alloc(state, TF_NEED_VITAL))) {
        tally->key = key;
        tally->parent = root;
        tf_table_publish(tf_path_bucket(root, key), tally, &tally->chain);
    }
    if (!tally)
        tf_count_limit(TF_LIMIT_TABLES, 1);
    return tally;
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
static void follow_edition(struct tf_thread_state *state, struct tally *tally,
                           const struct tf_region *region)
{
    tally->edition = book->edition;
    tally->rule = rule_of(book, region, state->stored.index);
    uint64_t signature = tally->rule ? tally->rule->signature : 0;
    if (signature != tally->signature) {
        bool lists = signature && tally->rule->lists;
        uint64_t calls = lists ? calls_in_profile(state, region) : 0;
        if (calls > tally->total)
            tally->total = calls;
        tally->signature = signature;
        tally->count = lists ? tally->total : 0;
        tally->ending_cycle = 0;
    }
}

static struct tally *current_tally(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tally *tally = TF_ACQUIRE(book) ? tally_of(state, region) : NULL;
    if (tally && tally->edition != book->edition)
        follow_edition(state, tally, region);
    return tally;
}

static bool has_actions(const struct tf_rule *rule)
{
    return rule->snapshot || rule->script || rule->pause_ns || rule->reload;
}

struct tf_choice tf_rules_enter(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tf_choice choice = {TF_NO_DETAIL, false};
    struct tally *tally = current_tally(state, region);
    if (!tally)
        return choice;
    tally->total++;
    if (!tally->rule)
        return choice;

    const struct tf_rule *rule = tally->rule->rule;
    uint64_t ns = rule->from_ns || rule->to_ns != TF_ENDLESS
                      ? tf_ticks_to_ns(tf_ticks() - tf_buffer.header->clock.start.ticks)
                      : 0;
    if (ns < rule->from_ns)
        return choice;
    uint64_t cycle = TF_ENDLESS;
    if (ns < rule->to_ns) {
        struct tf_verdict verdict = tf_rule_judge(rule, ++tally->count);
        choice.level = verdict.level;
        if (!verdict.ends_rule)
            cycle = verdict.ends_cycle ? tally->count / rule->last : 0;
    }
    if (state->detail == TF_DETAIL_FORCEOFF)
        return (struct tf_choice){TF_NO_DETAIL, false};
    choice.acts = cycle > TF_LOAD(tally->rule->cycles_done) &&
                  (has_actions(rule) || rule->then != TF_NO_DETAIL);
    if (choice.acts)
        tally->ending_cycle = cycle;
    return choice;
}

void tf_rules_undo(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tally *tally = current_tally(state, region);
    if (tally) {
        tally->total -= tally->total > 0;
        tally->count -= tally->count > 0;
        tally->ending_cycle = 0;
    }
}

void tf_rules_leave(struct tf_thread_state *state, const struct tf_region *region)
{
    struct tally *tally = current_tally(state, region);
    if (!tally || !tally->rule)
        return;
    uint64_t cycle = tally->ending_cycle, done = TF_LOAD(tally->rule->cycles_done);
    tally->ending_cycle = 0;
    /* Of all threads, and all regions that the rule matches, the first to get here acts. */
    do
        if (done >= cycle)
            return;
    while (!TF_SWAP_IF(tally->rule->cycles_done, done, cycle));

    const struct tf_rule *rule = tally->rule->rule;
    bool is_last = cycle == TF_ENDLESS;
    if (has_actions(rule) && state->due_count < TF_MAX_DUE) {
        tf_rules_borrow();
        state->due[state->due_count++] = (struct tf_due){rule, is_last};
        tf_set_own(state, TF_OWN_DUE, true);
    } else if (is_last && rule->then != TF_NO_DETAIL) {
        tf_detail_set_base(rule->then);
        tf_detail_refresh(state);
    }
}

void tf_rules_act(struct tf_thread_state *state)
{
    struct tf_due due[TF_MAX_DUE];
    unsigned count = state->due_count;
    for (unsigned i = 0; i < count; i++)
        due[i] = state->due[i];
    state->due_count = 0;
    tf_set_own(state, TF_OWN_DUE, false);

    void (*act)(void *) = book->act;
    uintptr_t sp = state->busy;
    tf_hook_end(state);
    for (unsigned i = 0; i < count; i++) {
        tf_call_preserving(act, &due[i]);
        tf_rules_return();
    }
    /* If recording has ended meanwhile, the caller's last steps must keep nothing. */
    if (!tf_hook_begin(sp)) {
        tf_set_own(state, TF_OWN_OFF, true);
        state->detail = TF_DETAIL_FORCEOFF;
        state->streams = 0;
    }
}
