#include "monitor/control/rule_set.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/mask.h"
#include "loader/functions.h"
#include "monitor/throttle/throttle.h"
#include "patch/patch.h"
#include "process/launcher.h"
#include "process/warnings.h"
#include "record/core/threads.h"
#include "record/selective/rules.h"

#define HOLD_TIMEOUT_NS TF_SECOND
#define MAX_REPORTED 5U

/* Among writers. It is not held against the dynamic linker's lock for good: see tf_lock. */
static struct tf_lock lock;
static struct tf_rule_set *current, *retired;
static uint32_t rule_count;

static uint64_t mix(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_ranges(uint64_t hash, const struct tf_ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        hash = mix(mix(hash, ranges->at[i].first), ranges->at[i].last);
    return mix(hash, ranges->count);
}

/* Covers what decides which invocations are selected. A new script alone restarts no count. */
static uint64_t signature_of(const struct tf_rule *rules, const struct tf_rule *rule)
{
    const uint64_t numbers[] = {rule->from_ns, rule->to_ns, rule->level, rule->skip,
                                rule->every,   rule->limit, rule->cycles};
    uint64_t hash = 1;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        hash = mix(hash, numbers[i]);
    hash = tf_hash_text(hash, rule->pattern);
    hash = mix_ranges(mix_ranges(hash, &rule->ranks), &rule->threads);
    for (unsigned level = 0; level < TF_DETAIL_N; level++)
        hash = mix_ranges(hash, &rule->invocations[level]);
    for (uint32_t i = rule->within; i; i = rules[i].within)
        hash = mix_ranges(tf_hash_text(hash, rules[i].pattern), &rules[i].listed);
    return hash | 1;
}

static struct tf_rule_source *new_source(struct tf_config *config, bool is_file)
{
    struct tf_rule_source *source =
        calloc(1, sizeof *source + config->rule_count * sizeof *source->rules);
    if (!source)
        return NULL;
    source->config = config;
    source->is_file = is_file;
    for (uint32_t i = 0; i < config->rule_count; i++) {
        const struct tf_rule *rule = &config->rules[i];
        /* An outer rule follows the others of its section, and changes when that does. */
        uint64_t signature = rule->is_outer ? mix(source->rules[i - 1].signature, 2) | 1
                                            : signature_of(config->rules, rule);
        source->rules[i] =
            (struct tf_live_rule){.rule = rule,
                                  .outer = rule->within ? &source->rules[rule->within] : NULL,
                                  .signature = signature,
                                  .lists = rule->listed.count && !rule->from_ns};
    }
    return source;
}

/* Few rules have actions, so this is not quadratic in practice. */
static void carry_progress(const struct tf_rule_source *from, struct tf_rule_source *to)
{
    for (uint32_t i = 0; i < from->config->rule_count; i++) {
        uint64_t done = TF_LOAD(from->rules[i].cycles_done);
        for (uint32_t j = 0; done && j < to->config->rule_count; j++)
            if (to->rules[j].signature == from->rules[i].signature)
                to->rules[j].cycles_done = done;
    }
}

struct rule_search {
    const struct tf_rule_set *set;
    struct tf_ruled_module *module;
    bool out_of_memory;
};

static void gather(const struct tf_symbol *symbol, void *context)
{
    /* Hooks know a function by an address among its first bytes. */
    enum { ENTRY_BYTES = 16 };
    struct rule_search *search = context;
    struct tf_ruled_module *module = search->module;
    uint64_t size = symbol->size ? MIN(symbol->size, ENTRY_BYTES) : 1;
    uint64_t start = symbol->start - module->loaded->module.bias;
    struct tf_rule_matches walk = {search->set, symbol->name, symbol->mangled, 0, NULL};
    bool decided = false;
    for (struct tf_live_rule *rule; (rule = tf_rules_next_match(&walk));) {
        TF_STORE(rule->matched, true);
        if (decided && !rule->rule->is_outer)
            continue;
        decided |= !rule->rule->threads.count && !tf_rule_nests(rule->rule);
        struct tf_ruled_function *grown = tf_grow(module->functions, module->count, sizeof *grown);
        search->out_of_memory |= !grown;
        if (grown) {
            grown[module->count++] = (struct tf_ruled_function){start, start + size, rule};
            module->functions = grown;
        }
    }
}

static bool is_covered(const struct tf_rule_set *set, const struct tf_loaded *loaded)
{
    const struct tf_ruled_module *module = TF_ACQUIRE(set->modules);
    while (module && module->loaded != loaded)
        module = module->next;
    return module;
}

static void cover(struct tf_rule_set *set, const struct tf_loaded *loaded)
{
    struct tf_ruled_module *module = calloc(1, sizeof *module);
    struct rule_search search = {set, module, !module};
    if (module) {
        module->loaded = loaded;
        tf_functions_each(loaded, false, gather, &search);
        while (!TF_SWAP_IF(set->modules, module->next, module)) {
        }
    }
    if (search.out_of_memory)
        tf_warn("the rules apply only to a part of %s: out of memory", loaded->path);
}

/* For all of them, since a module may have come back at another place. */
static void set_hints(const struct tf_rule_set *set)
{
    for (const struct tf_ruled_module *module = TF_ACQUIRE(set->modules); module;
         module = module->next)
        for (size_t i = 0; i < module->count; i++)
            TF_STORE(*tf_rule_hint(module->loaded->module.bias + module->functions[i].low), true);
}

/* A program that was compiled with -finstrument-functions by hand does not announce itself. */
static bool cover_new_modules(struct tf_rule_set *set)
{
    bool found = false, has_rules = set->source_count > 1 || set->sources[0]->config->rule_count;
    for (const struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        const struct tf_module *module = &loaded->module;
        if (has_rules && !module->unloaded && (module->hooks || module->is_program) &&
            !is_covered(set, loaded)) {
            cover(set, loaded);
            found = true;
        }
    }
    set_hints(set);
    return found;
}

void tf_rule_set_add_modules(void)
{
    struct tf_rule_set *set = tf_rules_borrow();
    if (set)
        cover_new_modules(set);
    tf_rules_return();
}

static void free_retired(void)
{
    while (retired && tf_rules_are_idle()) {
        struct tf_rule_set *set = retired;
        retired = set->next_retired;
        for (struct tf_ruled_module *module = set->modules, *next; module; module = next) {
            next = module->next;
            free(module->functions);
            free(module);
        }
        if (set->replaced)
            tf_config_free(set->replaced->config);
        free(set->replaced);
        free(set);
    }
}

void tf_rule_set_collect(void)
{
    if (!TF_LOAD(lock.owner) && tf_lock(&lock, &retired)) {
        free_retired();
        tf_unlock(&lock);
    }
}

/* False if a thread may still be reading the set that was in force. */
static bool install(struct tf_rule_set *set)
{
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    bool all_held = tf_threads_hold(HOLD_TIMEOUT_NS);
    tf_rules_install(set);
    tf_threads_release();
    tf_mask(SIG_SETMASK, mask);
    return all_held;
}

static bool replaces(const struct tf_rule_source *source, const struct tf_rule_source *other)
{
    if (source->is_file || other->is_file)
        return source->is_file == other->is_file;
    return strcmp(source->config->rules->pattern, other->config->rules->pattern) == 0;
}

/* The file comes first, then the program's rules from the latest. */
static struct tf_rule_set *next_edition(struct tf_rule_source *source,
                                        struct tf_rule_source **replaced)
{
    size_t before = current ? current->source_count : 0;
    struct tf_rule_set *set =
        calloc(1, sizeof *set + (before + 1) * sizeof(struct tf_rule_source *));
    if (!set)
        return NULL;
    set->edition = current ? current->edition + 1 : 1;
    set->rank = current ? current->rank : tf_launcher_rank();
    size_t next = 0;
    if (before && current->sources[0]->is_file && !source->is_file)
        set->sources[set->source_count++] = current->sources[next++];
    set->sources[set->source_count++] = source;
    for (; next < before; next++) {
        if (replaces(source, current->sources[next]))
            *replaced = current->sources[next];
        else
            set->sources[set->source_count++] = current->sources[next];
    }
    return set;
}

static bool publish(struct tf_rule_source *source)
{
    struct tf_rule_source *replaced = NULL;
    struct tf_rule_set *set = next_edition(source, &replaced);
    if (!set)
        return false;
    cover_new_modules(set);
    if (replaced)
        carry_progress(replaced, source);
    if (install(set) && current) {
        current->replaced = replaced;
        current->next_retired = retired;
        retired = current;
    }
    current = set;
    /* A module that announced itself meanwhile saw the old set. */
    if (cover_new_modules(set))
        install(set);
    TF_STORE(rule_count, rule_count + tf_config_section_count(source->config) -
                             (replaced ? tf_config_section_count(replaced->config) : 0));
    tf_throttle_release_ruled();
    /* Only the holder of our lock frees a rule set, so this need not borrow it. */
    tf_patch_follow_rules(tf_rules_cover);
    free_retired();
    return true;
}

bool tf_rule_set_add(struct tf_config *config, bool is_file, struct tf_error error)
{
    struct tf_rule_source *source = new_source(config, is_file);
    bool locked = source && tf_lock(&lock, config);
    bool published = locked && publish(source);
    if (locked)
        tf_unlock(&lock);
    if (published)
        return true;
    tf_error_set(error, source && !locked ? "another thread keeps changing the rules"
                                          : "no memory for the rules");
    free(source);
    tf_config_free(config);
    return false;
}

uint32_t tf_rule_set_rule_count(void)
{
    return TF_LOAD(rule_count);
}

static void warn_unmatched(const struct tf_rule *rule)
{
    const struct tf_rule *section = rule;
    while (section->is_outer)
        section--;
    if (rule->is_outer)
        tf_warn("the rule for '%.200s' is within '%.200s', which matched no function or region",
                section->pattern, rule->pattern);
    else
        tf_warn("the rule for '%.200s' matched no function or region", rule->pattern);
}

/* Ranks may run different code, so only the first that a rule covers speaks for it. */
void tf_rule_set_report_unmatched(void)
{
    const struct tf_rule_set *set = tf_rules_borrow();
    unsigned count = 0;
    for (size_t i = 0; set && i < set->source_count; i++) {
        const struct tf_rule_source *source = set->sources[i];
        for (uint32_t j = 0; j < source->config->rule_count; j++) {
            const struct tf_rule *rule = source->rules[j].rule;
            if (!TF_LOAD(source->rules[j].matched) &&
                tf_rule_first_rank(rule) == (uint64_t)set->rank && count++ < MAX_REPORTED)
                warn_unmatched(rule);
        }
    }
    if (count > MAX_REPORTED)
        tf_warn("%u more rules matched no function or region", count - MAX_REPORTED);
    tf_rules_return();
}
