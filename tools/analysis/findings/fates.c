#include "analysis/findings/fates.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/findings/death.h"
#include "analysis/findings/job_end.h"
#include "analysis/findings/stack.h"

#define MOST_GROUPS 6U

const tf_frame_list *tf_last_stack(const struct tf_profile_rank *rank)
{
    return !tf_has_failed(&rank->ending) && rank->threads.count && rank->threads.at->stack.count
               ? &rank->threads.at->stack
               : &rank->ending.stack;
}

/* "MPI_Recv, called by halo at heat.c:13", or "". To be freed. */
static char *describe_place(const tf_frame_list *stack)
{
    const struct tf_profile_frame *own = tf_user_frame(stack), *called = tf_called_frame(stack);
    bool names_call = called && (called->owner == TF_OWNER_MPI || !own);
    const struct tf_profile_frame *host = own;
    while (host && host->inlined && host + 1 < stack->at + stack->count)
        host++;
    return tf_format("%s%s%s%s%s", names_call ? tf_frame_name(called).text : "",
                     names_call && own ? ", called by " : "", own ? tf_frame_phrase(own).text : "",
                     host != own ? ", inlined into " : "",
                     host != own ? tf_frame_name(host).text : "");
}

static int by_size(const void *left, const void *right)
{
    const struct tf_fate *a = left, *b = right;
    TF_ORDER_BY(tf_has_failed(b->ending), tf_has_failed(a->ending));
    TF_ORDER_BY(b->ranks.count, a->ranks.count);
    TF_ORDER_BY(a->ranks.at[0], b->ranks.at[0]);
    return 0;
}

tf_fate_list tf_group_by_fate(const struct tf_profile *profile, uint32_t first, struct tf_fate *own)
{
    tf_fate_list groups = {0};
    struct tf_names keys = {0};
    uint32_t own_index = TF_NONE;
    TF_EACH (rank, profile->ranks) {
        uint32_t number = (uint32_t)(rank - profile->ranks.at);
        char *place = describe_place(tf_last_stack(rank));
        char *key = tf_format("%s\n%s", tf_death_phrase(&rank->ending, true).text, place);
        uint32_t index = tf_names_add(&keys, key);
        if (index >= groups.count)
            *TF_APPEND(groups) = (struct tf_fate){&rank->ending, .place = tf_copy_text(place)};
        *TF_APPEND(groups.at[index].ranks) = number;
        own_index = number == first ? index : own_index;
        free(key);
        free(place);
    }
    tf_names_free(&keys);
    if (own_index < groups.count) {
        *own = groups.at[own_index];
        free(own->place);
        own->place = NULL;
        groups.at[own_index] = groups.at[--groups.count];
    }
    tf_sort(groups.at, groups.count, sizeof *groups.at, by_size);
    return groups;
}

void tf_fates_free(tf_fate_list *groups)
{
    TF_EACH (group, *groups) {
        free(group->ranks.at);
        free(group->place);
    }
    free(groups->at);
}

const struct tf_profile_ending *tf_usual_fate(const tf_fate_list *groups, size_t *count)
{
    const struct tf_profile_ending *usual = NULL;
    struct tf_names fates = {0};
    size_t *counts = tf_allocate(groups->count, sizeof *counts);
    *count = 0;
    TF_EACH (group, *groups) {
        size_t *own = &counts[tf_names_add(&fates, tf_death_phrase(group->ending, true).text)];
        if (!tf_has_failed(group->ending) && (*own += group->ranks.count) > *count) {
            *count = *own;
            usual = group->ending;
        }
    }
    free(counts);
    tf_names_free(&fates);
    return usual;
}

void tf_list_fates(struct tf_finding *finding, const tf_fate_list *groups,
                   const struct tf_profile_ending *usual, const char *title)
{
    size_t shown = 0, more_ranks = 0, more_places = 0;
    TF_EACH (group, *groups) {
        struct tf_phrase fate = tf_death_phrase(group->ending, true);
        bool is_usual = usual && strcmp(fate.text, tf_death_phrase(usual, true).text) == 0;
        if (is_usual && !*group->place)
            continue;
        if (!shown)
            *TF_APPEND(finding->listing) = tf_copy_text(title);
        if (shown++ >= MOST_GROUPS) {
            more_ranks += group->ranks.count;
            more_places++;
            continue;
        }
        *TF_APPEND(finding->listing) =
            tf_format("  %s: %s%s%s%s", tf_list_ranks(group->ranks.at, group->ranks.count).text,
                      is_usual ? "" : fate.text, !is_usual && *group->place ? " " : "",
                      *group->place ? "in " : "", group->place);
    }
    if (more_ranks)
        *TF_APPEND(finding->listing) =
            tf_format("  and %s at %s", tf_plural(more_ranks, "more rank").text,
                      tf_plural(more_places, "other place").text);
}
