#include "analysis/findings/findings.h"

#include <stdlib.h>

#include "analysis/findings/detectors.h"
#include "common/command.h"

struct readers {
    struct tf_waits *waits;
    struct tf_growth *growth;
};

struct tf_finding *tf_add_finding(struct tf_findings *found, const struct tf_profile *profile,
                                  enum tf_finding_kind kind)
{
    struct tf_finding *finding = TF_APPEND(found->findings);
    *finding = (struct tf_finding){
        .kind = kind, .rank = TF_NONE, .function = TF_NONE, .to = (double)profile->duration};
    return finding;
}

struct tf_phrase tf_rank_phrase(const struct tf_profile *profile, uint32_t rank)
{
    const char *host = profile->ranks.at[rank].host;
    return tf_phrase("rank %u%s%s", rank, *host ? " on " : "", tf_short_name(host, 64).text);
}

struct tf_phrase tf_function_phrase(const struct tf_profile *profile, uint32_t function)
{
    return function < profile->functions.count
               ? tf_short_name(profile->functions.at[function].name, TF_FINDING_NAME_WIDTH)
               : tf_phrase("code that is in no region");
}

double tf_starved_share(const struct tf_profile_rank *rank)
{
    double starved = 0, all = 0;
    TF_EACH (interval, rank->intervals) {
        starved += interval->starved;
        all += interval->end - interval->start;
    }
    return starved < all ? starved / all : all > 0;
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct readers *readers = self;
    if (event->kind == TF_EVENT_METRIC)
        tf_growth_add(readers->growth, event);
    else if (event->kind >= TF_EVENT_SEND && event->kind <= TF_EVENT_COLLECTIVE_END)
        tf_waits_add(readers->waits, event);
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    tf_waits_end_location(((struct readers *)self)->waits);
}

static int by_importance(const void *left, const void *right)
{
    const struct tf_finding *a = left, *b = right;
    TF_ORDER_BY(a->kind, b->kind);
    TF_ORDER_BY(b->loss, a->loss);
    return 0;
}

bool tf_find(struct tf_findings *found, const struct tf_profile *profile, const char *path)
{
    *found = (struct tf_findings){0};
    struct tf_archive *archive = tf_archive_open(path, 0);
    if (!archive)
        return false;
    if (archive->ranks != profile->ranks.count) {
        tf_fail("the profile and the archive in %s are not of one run", archive->directory);
        tf_archive_close(archive);
        return false;
    }
    struct readers readers = {tf_waits_new(archive), tf_growth_new(archive)};
    tf_events_read(archive, "searching",
                   &(struct tf_visitor){.self = &readers, .event = on_event, .end = on_end});
    tf_find_changes(found, profile);
    tf_find_imbalance(found, profile);
    tf_find_waits(found, profile, readers.waits);
    tf_find_growth(found, profile, readers.growth);
    tf_find_gaps(found, profile);
    tf_sort(found->findings.at, found->findings.count, sizeof *found->findings.at, by_importance);
    /* A profile that was made from the timeline has said so already. */
    bool good = !profile->summary || tf_archive_is_usable(archive);
    tf_archive_close(archive);
    if (!good)
        tf_findings_free(found);
    return good;
}

void tf_findings_free(struct tf_findings *found)
{
    TF_EACH (finding, found->findings) {
        free(finding->headline);
        free(finding->detail);
    }
    TF_EACH (gap, found->gaps) {
        free(gap->lack);
        free(gap->remedy);
    }
    free(found->findings.at);
    free(found->gaps.at);
}
