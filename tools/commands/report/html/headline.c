#include "commands/report/html/headline.h"

#include "analysis/reductions.h"
#include "commands/report/html/values.h"
#include "common/text.h"

#define HOSTS_NAMED 3U
#define MOST_LINES 200U
#define LONGEST_LINE 1000U

static json_t *describe_summary(const struct tf_summary *summary)
{
    if (!summary)
        return json_null();
    json_t *classes = tf_page_pack("[]");
    for (size_t i = 0; i < MOST_LINES && i < summary->classes.count; i++)
        tf_page_add(classes,
                    tf_page_pack("{so so}", "name", tf_page_text(summary->classes.at[i].name, 40),
                                 "seen", tf_page_count(summary->classes.at[i].seen)));
    json_t *fields = tf_page_pack("{so sb}", "classes", classes, "complete", summary->complete);
    tf_page_set(fields, "command", tf_page_text(summary->command, LONGEST_LINE));
    tf_page_set(fields, "state", tf_page_text(summary->state, 40));
    tf_page_set(fields, "budget_bytes", tf_page_count(summary->budget_bytes));
    tf_page_set(fields, "buffer_used", tf_page_real(summary->buffer_used));
    tf_page_set(fields, "resolution_ns", tf_page_count(summary->resolution));
    return fields;
}

static void add_mark(json_t *marks, uint64_t time, struct tf_phrase text)
{
    tf_page_add(marks, tf_page_pack("{so so}", "time", tf_page_count(time), "text",
                                    tf_page_text(text.text, LONGEST_LINE)));
}

static json_t *list_marks(const struct tf_summary *summary)
{
    json_t *marks = tf_page_pack("[]");
    for (size_t i = 0; summary && i < MOST_LINES && i < summary->reductions.count; i++)
        add_mark(marks, summary->reductions.at[i].time,
                 tf_describe_reduction(&summary->reductions.at[i]));
    for (size_t i = 0; summary && i < MOST_LINES && i < summary->throttled.count; i++)
        add_mark(marks, summary->throttled.at[i].from,
                 tf_describe_throttling(&summary->throttled.at[i]));
    return marks;
}

static json_t *list_gaps(const struct tf_findings *found)
{
    json_t *list = tf_page_pack("[]");
    for (size_t i = 0; i < found->gaps.count && i < MOST_LINES; i++)
        tf_page_add(list, tf_page_pack("{so so}", "lack",
                                       tf_page_text(found->gaps.at[i].lack, LONGEST_LINE), "advice",
                                       tf_page_text(found->gaps.at[i].advice, LONGEST_LINE)));
    return list;
}

static json_t *describe_part(const struct tf_analysis *analysis)
{
    const struct tf_profile *profile = analysis->profile;
    if (!tf_is_part(profile))
        return json_null();
    tf_varints ranks = {0};
    TF_EACH (rank, profile->ranks)
        if (!rank->missing)
            tf_varints_add(&ranks, (uint64_t)(rank - profile->ranks.at));
    return tf_page_pack("{so so so so so}", "from", tf_page_count(profile->part.from), "to",
                        tf_page_count(profile->part.to), "ranks", tf_varints_take(&ranks), "what",
                        tf_page_text(analysis->overview.part.text, LONGEST_LINE), "source",
                        tf_page_text(analysis->overview.source.text, LONGEST_LINE));
}

json_t *tf_page_headline(const struct tf_analysis *analysis)
{
    const struct tf_profile *profile = analysis->profile;
    const struct tf_overview *overview = &analysis->overview;
    /* The page of a part has the timeline of the whole run, which these counts go with. */
    const struct tf_summary *run = tf_is_part(profile) ? profile->summary : NULL;
    json_t *page = tf_page_pack("{ss}", "version", TF_VERSION), *hosts = tf_page_pack("[]");
    for (size_t i = 0; i < HOSTS_NAMED && i < profile->hosts.texts.count; i++)
        tf_page_add(hosts, tf_page_text(profile->hosts.texts.at[i], 60));
    tf_page_set(page, "program", tf_page_text(profile->program, 200));
    tf_page_set(page, "duration", tf_page_count(profile->duration));
    tf_page_set(page, "ranks", tf_page_count(profile->ranks.count));
    tf_page_set(page, "ranksHeld", tf_page_count(overview->ranks));
    tf_page_set(page, "part", describe_part(analysis));
    tf_page_set(page, "threads", tf_page_count(overview->threads));
    tf_page_set(page, "calls", tf_page_count(run ? run->calls_seen : overview->calls));
    tf_page_set(page, "callsKept", tf_page_count(run ? run->calls_kept : overview->kept));
    tf_page_set(page, "cost", tf_page_text(overview->cost.text, LONGEST_LINE));
    tf_page_set(page, "hosts", hosts);
    tf_page_set(page, "hostCount", tf_page_count(profile->hosts.texts.count));
    tf_page_set(page, "summary", describe_summary(profile->summary));
    tf_page_set(page, "marks", list_marks(profile->summary));
    tf_page_set(page, "lacks", list_gaps(&analysis->found));
    return page;
}
