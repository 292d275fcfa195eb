#include "settings/rule.h"

static enum tf_detail detail_level_of(const struct tf_rule *rule, uint64_t invocation)
{
    if (invocation <= rule->skip || (invocation - rule->skip - 1) % rule->every)
        return TF_NO_DETAIL;
    for (unsigned level = TF_DETAIL_N; level--;)
        if (tf_ranges_contain(&rule->invocations[level], invocation))
            return (enum tf_detail)level;
    return rule->level;
}

struct tf_verdict tf_rule_judge(const struct tf_rule *rule, uint64_t invocation)
{
    struct tf_verdict verdict = {.level = TF_NO_DETAIL};
    if (!rule->last || !invocation)
        return verdict;
    uint64_t cycle = 0;
    if (invocation > rule->last) {
        cycle = (invocation - 1) / rule->last;
        invocation -= cycle * rule->last;
    }
    if (cycle >= rule->cycles)
        return verdict;
    verdict.level = detail_level_of(rule, invocation);
    verdict.ends_cycle = invocation == rule->last;
    verdict.ends_rule = verdict.ends_cycle && cycle + 1 == rule->cycles;
    return verdict;
}

static bool covers(const struct tf_ranges *ranges, int64_t number)
{
    return number == TF_ANY || !ranges->count || tf_ranges_contain(ranges, (uint64_t)number);
}

bool tf_rule_covers(const struct tf_rule *rule, int64_t rank, int64_t thread)
{
    return covers(&rule->ranks, rank) && covers(&rule->threads, thread);
}

/* Takes the range that starts first among those that the cursors have not passed. */
static bool next_listed(const struct tf_rule *rule, size_t cursors[TF_DETAIL_N],
                        struct tf_range *range)
{
    size_t *taken = NULL;
    for (unsigned level = 0; level < TF_DETAIL_N; level++) {
        const struct tf_ranges *ranges = &rule->invocations[level];
        if (cursors[level] < ranges->count &&
            (!taken || ranges->at[cursors[level]].first < range->first)) {
            taken = &cursors[level];
            *range = ranges->at[*taken];
        }
    }
    if (taken)
        ++*taken;
    return taken != NULL;
}

/* How many of the invocations up to this one pass `skip` and `every`. */
static uint64_t passed(const struct tf_rule *rule, uint64_t invocation)
{
    return invocation <= rule->skip ? 0 : (invocation - rule->skip - 1) / rule->every + 1;
}

/* Walks the listed ranges in order, or one endless range if `level` covers every invocation, until
 * `limit` invocations are selected. */
uint64_t tf_rule_last(const struct tf_rule *rule)
{
    size_t cursors[TF_DETAIL_N] = {0};
    struct tf_range range = {1, TF_ENDLESS};
    uint64_t wanted = rule->limit;
    uint64_t covered = 0; /* the end of the ranges so far, which may overlap */
    uint64_t last = 0;
    while (wanted && (rule->level != TF_NO_DETAIL || next_listed(rule, cursors, &range))) {
        if (range.last == TF_ENDLESS && rule->limit == TF_ENDLESS)
            return TF_ENDLESS;
        if (range.last <= covered)
            continue;
        uint64_t before = passed(rule, range.first > covered ? range.first - 1 : covered);
        uint64_t count = passed(rule, range.last) - before;
        count = count < wanted ? count : wanted;
        wanted -= count;
        if (count)
            last = rule->skip + 1 + (before + count - 1) * rule->every;
        if (range.last == TF_ENDLESS)
            return wanted ? TF_ENDLESS : last;
        covered = range.last;
    }
    return last;
}
