#include "process/rule_index.h"

#include "arch/registers.h"

bool tf_rule_hints[TF_RULE_HINTS];

struct tf_rule_set *tf_rule_set;

/* Those who use a rule set from outside a hook. Holding all threads waits for the others. */
static uint32_t users;

bool tf_rules_are_idle(void)
{
    return !__atomic_load_n(&users, __ATOMIC_SEQ_CST);
}

struct tf_rule_set *tf_rules_borrow(void)
{
    __atomic_fetch_add(&users, 1, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&tf_rule_set, __ATOMIC_SEQ_CST);
}

void tf_rules_return(void)
{
    __atomic_fetch_sub(&users, 1, __ATOMIC_SEQ_CST);
}

static void visit_function(const struct tf_rule_set *set, uintptr_t address, tf_rule_visitor *visit,
                           void *context)
{
    const struct tf_ruled_module *module = TF_ACQUIRE(set->modules);
    for (; module; module = module->next) {
        const struct tf_module *place = &module->loaded->module;
        if (address >= place->low && address < place->high && !TF_LOAD(place->unloaded))
            break;
    }
    if (!module)
        return;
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
        visit(module->functions[first].rule, context);
}

struct tf_live_rule *tf_rules_next_match(struct tf_rule_matches *walk)
{
    while (walk->source < walk->set->source_count) {
        struct tf_rule_source *source = walk->set->sources[walk->source];
        walk->last = tf_config_match(source->config, walk->name, walk->mangled, walk->last);
        if (!walk->last)
            walk->source++;
        else if (tf_rule_covers(walk->last, walk->set->rank, TF_ANY))
            return &source->rules[walk->last - source->config->rules];
    }
    return NULL;
}

struct name_lookup {
    struct tf_rule_matches walk;
    tf_rule_visitor *visit;
    void *context;
};

static void look_up_name(void *argument)
{
    struct name_lookup *lookup = argument;
    for (struct tf_live_rule *rule; (rule = tf_rules_next_match(&lookup->walk));) {
        TF_STORE(rule->matched, true);
        lookup->visit(rule, lookup->context);
    }
}

void tf_rules_each(const struct tf_rule_set *set, const struct tf_region *region,
                   tf_rule_visitor *visit, void *context)
{
    if (!region->name) {
        visit_function(set, region->address, visit, context);
    } else if (region->class_ >= TF_FIRST_CALL_CLASS && region->role != TF_ROLE_ARTIFICIAL) {
        struct name_lookup lookup = {{set, tf_at(region->name), NULL, 0, NULL}, visit, context};
        tf_call_preserving(look_up_name, &lookup);
    }
}

static void note_found(struct tf_live_rule *rule, void *found)
{
    (void)rule;
    *(bool *)found = true;
}

bool tf_rules_cover(uintptr_t address)
{
    const struct tf_rule_set *current = TF_ACQUIRE(tf_rule_set);
    bool found = false;
    if (current)
        visit_function(current, address, note_found, &found);
    return found;
}

void tf_rules_mark(struct tf_region *region)
{
    struct tf_rule_set *used = tf_rules_borrow(), *current;
    for (;; used = current) {
        bool found = false;
        if (used)
            tf_rules_each(used, region, note_found, &found);
        __atomic_store_n(&region->rule, found, __ATOMIC_SEQ_CST);
        current = __atomic_load_n(&tf_rule_set, __ATOMIC_SEQ_CST);
        if (current == used)
            break;
    }
    tf_rules_return();
}
