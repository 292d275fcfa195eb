#include "commands/report/html/findings.h"

#include <math.h>
#include <stdlib.h>

#include "commands/report/html/closeups.h"
#include "commands/report/html/values.h"

#define MOST_FINDINGS 50U
#define MOST_LISTED 200U
#define LONGEST_LINE 1000U

static json_t *text_of(const char *text)
{
    return tf_page_text(text ?: "", LONGEST_LINE);
}

static json_t *time_of(double ns)
{
    return tf_page_count((uint64_t)fmax(ns, 0));
}

static json_t *region_of(const struct tf_catalog *catalog, uint32_t function)
{
    uint32_t entry = tf_catalog_entry(catalog, function);
    return entry == catalog->others ? json_null() : json_integer(entry);
}

static json_t *describe_spot(struct tf_spot spot)
{
    if (spot.to <= 0)
        return json_null();
    return tf_page_pack("{so so so so}", "rank", tf_page_count(spot.rank), "thread",
                        tf_page_count(spot.thread), "from", time_of(spot.from), "to",
                        time_of(spot.to));
}

static json_t *describe_closeup(struct tf_closeup closeup)
{
    json_t *ranks = tf_page_pack("[]");
    for (uint32_t i = 0; i < closeup.rank_count; i++)
        tf_page_add(ranks, tf_page_count(closeup.ranks[i]));
    return tf_page_pack("{so so so}", "from", tf_page_count(closeup.from), "to",
                        tf_page_count(closeup.to), "ranks", ranks);
}

static json_t *list_lines(const struct tf_finding *finding)
{
    json_t *lines = tf_page_pack("[]");
    size_t count = finding->listing.count;
    for (size_t i = 0; i < count && i < MOST_LISTED; i++)
        tf_page_add(lines, text_of(finding->listing.at[i]));
    if (count > MOST_LISTED)
        tf_page_add(lines, text_of(tf_phrase("and %zu more lines", count - MOST_LISTED).text));
    return lines;
}

static json_t *describe(const struct tf_catalog *catalog, const struct tf_finding *at,
                        const struct tf_lanes *lanes)
{
    char *change = tf_describe_change(catalog->profile, at);
    json_t *finding =
        tf_page_pack("{ss sb}", "kind", tf_finding_kind_name(at->kind), "ending", tf_is_ending(at));
    tf_page_set(finding, "headline", text_of(at->headline));
    tf_page_set(finding, "detail", text_of(at->detail));
    tf_page_set(finding, "listing", list_lines(at));
    tf_page_set(finding, "change", text_of(change));
    tf_page_set(finding, "advice", text_of(at->advice));
    tf_page_set(finding, "evidence", text_of(at->evidence));
    tf_page_set(finding, "from", time_of(at->from));
    tf_page_set(finding, "rank", at->ranks.count ? tf_page_count(at->ranks.at[0]) : json_null());
    tf_page_set(finding, "thread", tf_page_count(at->thread == TF_NONE ? 0 : at->thread));
    tf_page_set(finding, "region", region_of(catalog, at->function));
    tf_page_set(finding, "waitsIn", region_of(catalog, at->waits_in));
    /* In a hang the call to change may be the one that waits. */
    bool are_one = at->cause.rank == at->wait.rank && at->cause.thread == at->wait.thread &&
                   at->cause.from == at->wait.from && at->cause.to == at->wait.to;
    tf_page_set(finding, "cause", are_one ? json_null() : describe_spot(at->cause));
    tf_page_set(finding, "wait", describe_spot(at->wait));
    tf_page_set(finding, "closeup", describe_closeup(tf_closeup_of(at, lanes)));
    free(change);
    return finding;
}

json_t *tf_page_findings(const struct tf_catalog *catalog, const struct tf_findings *found,
                         const struct tf_lanes *lanes)
{
    json_t *list = tf_page_pack("[]");
    for (size_t i = 0; i < found->findings.count && i < MOST_FINDINGS; i++)
        tf_page_add(list, describe(catalog, &found->findings.at[i], lanes));
    return list;
}
