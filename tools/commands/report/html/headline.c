#include "commands/report/html/headline.h"

#include <math.h>

#include "analysis/findings/detectors.h"
#include "commands/report/html/values.h"
#include "common/text.h"

#define HOSTS_NAMED 3U
#define MOST_LINES 200U
#define LONGEST_LINE 1000U

static json_t *describe_summary(const json_t *summary)
{
    static const char *const counts[] = {"budget_bytes", "resolution_ns", "calls_seen",
                                         "calls_kept"};
    if (!summary)
        return json_null();
    json_t *classes = tf_page_pack("[]"), *entry;
    for (size_t i = 0;
         i < TF_CLASS_N && (entry = json_array_get(json_object_get(summary, "classes"), i)); i++)
        tf_page_add(classes,
                    tf_page_pack("{so so}", "name", tf_page_text(tf_json_text(entry, "name"), 40),
                                 "seen", tf_page_count(tf_json_count(entry, "seen"))));
    json_t *fields = tf_page_pack(
        "{so so sb so}", "command", tf_page_text(tf_json_text(summary, "command"), LONGEST_LINE),
        "state", tf_page_text(tf_json_text(summary, "state"), 40), "complete",
        json_is_true(json_object_get(summary, "complete")), "classes", classes);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        tf_page_set(fields, counts[i], tf_page_count(tf_json_count(summary, counts[i])));
    const json_t *cost = json_object_get(json_object_get(summary, "overhead"), "estimated");
    tf_page_set(fields, "overhead", tf_page_real(json_number_value(cost)));
    return fields;
}

static struct tf_phrase describe_reduction(const json_t *step)
{
    const char *stream = tf_json_text(step, "stream"), *class_ = tf_json_text(step, "class");
    uint64_t one_in = tf_json_count(step, "one_in");
    if (*stream && one_in)
        return tf_phrase("kept one %s record in %s", stream, tf_count(one_in).text);
    if (*stream)
        return tf_phrase("dropped every %s", stream);
    if (*class_)
        return tf_phrase("dropped the class %s", class_);
    if (json_object_get(step, "levels"))
        return tf_phrase("kept %s", tf_plural(tf_json_count(step, "levels"), "level").text);
    if (json_object_get(step, "resolution_ns"))
        return tf_phrase("dropped calls shorter than %s",
                         tf_time((double)tf_json_count(step, "resolution_ns")).text);
    return tf_phrase("ended the timeline");
}

static void add_mark(json_t *marks, uint64_t time, const json_t *entry, struct tf_phrase deed)
{
    struct tf_phrase text =
        tf_phrase("%s %s", tf_plural(tf_json_count(entry, "ranks"), "rank").text, deed.text);
    tf_page_add(marks, tf_page_pack("{so so}", "time", tf_page_count(time), "text",
                                    tf_page_text(text.text, LONGEST_LINE)));
}

static json_t *list_marks(const json_t *summary)
{
    const json_t *steps = json_object_get(summary, "reductions"), *entry;
    const json_t *throttled = json_object_get(summary, "throttled");
    json_t *marks = tf_page_pack("[]");
    for (size_t i = 0; i < MOST_LINES && (entry = json_array_get(steps, i)); i++)
        add_mark(marks, tf_json_count(entry, "time_ns"), entry, describe_reduction(entry));
    for (size_t i = 0; i < MOST_LINES && (entry = json_array_get(throttled, i)); i++)
        add_mark(marks, tf_json_count(entry, "from_ns"), entry,
                 tf_phrase("throttled %s", tf_short_name(tf_json_text(entry, "name"), 100).text));
    return marks;
}

static json_t *list_findings(const struct tf_catalog *catalog, const struct tf_findings *found)
{
    json_t *list = tf_page_pack("[]");
    for (size_t i = 0; i < found->findings.count && i < MOST_LINES; i++) {
        const struct tf_finding *at = &found->findings.at[i];
        uint32_t entry = tf_catalog_entry(catalog, at->function);
        json_t *finding =
            tf_page_pack("{so so}", "headline", tf_page_text(at->headline, LONGEST_LINE), "detail",
                         tf_page_text(at->detail, LONGEST_LINE));
        tf_page_set(finding, "from", tf_page_count((uint64_t)fmax(at->from, 0)));
        tf_page_set(finding, "to", tf_page_count((uint64_t)fmax(at->to, 0)));
        tf_page_set(finding, "rank", at->rank == TF_NONE ? json_null() : json_integer(at->rank));
        tf_page_set(finding, "region",
                    entry == catalog->others ? json_null() : json_integer(entry));
        tf_page_add(list, finding);
    }
    return list;
}

static json_t *list_gaps(const struct tf_findings *found)
{
    json_t *list = tf_page_pack("[]");
    for (size_t i = 0; i < found->gaps.count && i < MOST_LINES; i++)
        tf_page_add(list, tf_page_pack("{so so}", "lack",
                                       tf_page_text(found->gaps.at[i].lack, LONGEST_LINE), "remedy",
                                       tf_page_text(found->gaps.at[i].remedy, LONGEST_LINE)));
    return list;
}

static uint64_t count_threads(const struct tf_profile *profile)
{
    uint64_t threads = 0;
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            threads += thread->kind == TF_THREAD_PROGRAM;
    return threads;
}

static double mean_starvation(const struct tf_profile *profile)
{
    double share = 0;
    TF_EACH (rank, profile->ranks)
        share += tf_starved_share(rank) / (double)profile->ranks.count;
    return share;
}

json_t *tf_page_headline(const struct tf_catalog *catalog, const struct tf_findings *found)
{
    const struct tf_profile *profile = catalog->profile;
    json_t *page = tf_page_pack("{ss}", "version", TF_VERSION), *hosts = tf_page_pack("[]");
    for (size_t i = 0; i < HOSTS_NAMED && i < profile->hosts.texts.count; i++)
        tf_page_add(hosts, tf_page_text(profile->hosts.texts.at[i], 60));
    tf_page_set(page, "program", tf_page_text(profile->program, 200));
    tf_page_set(page, "duration", tf_page_count(profile->duration));
    tf_page_set(page, "ranks", tf_page_count(profile->ranks.count));
    tf_page_set(page, "threads", tf_page_count(count_threads(profile)));
    tf_page_set(page, "starved", tf_page_real(mean_starvation(profile)));
    tf_page_set(page, "hosts", hosts);
    tf_page_set(page, "hostCount", tf_page_count(profile->hosts.texts.count));
    tf_page_set(page, "summary", describe_summary(profile->summary));
    tf_page_set(page, "marks", list_marks(profile->summary));
    tf_page_set(page, "findings", list_findings(catalog, found));
    tf_page_set(page, "lacks", list_gaps(found));
    return page;
}
