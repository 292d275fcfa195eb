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

/* How many of the invocations up to this one pass `skip` and `every`. */
static uint64_t passed(const struct tf_rule *rule, uint64_t invocation)
{
    return invocation <= rule->skip ? 0 : (invocation - rule->skip - 1) / rule->every + 1;
}

uint64_t tf_rule_last(const struct tf_rule *rule)
{
    struct tf_range all = {1, TF_ENDLESS};
    struct tf_ranges ranges =
        rule->level == TF_NO_DETAIL ? rule->listed : (struct tf_ranges){&all, 1};
    uint64_t wanted = rule->limit, last = 0;
    for (size_t i = 0; wanted && i < ranges.count; i++) {
        uint64_t before = passed(rule, ranges.at[i].first - 1);
        uint64_t count = passed(rule, ranges.at[i].last) - before;
        if (ranges.at[i].last == TF_ENDLESS && (rule->limit == TF_ENDLESS || count < wanted))
            return TF_ENDLESS;
        count = count < wanted ? count : wanted;
        wanted -= count;
        if (count)
            last = rule->skip + 1 + (before + count - 1) * rule->every;
    }
    return last;
}
